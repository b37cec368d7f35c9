#include "engines/watch_cache.hpp"

#include "core/base/error.hpp"
#include "engines/diagnosis.hpp"

namespace sortie::engines {

void WatchCache::add_to(Status& status, const RunRef& run, const std::function<Value()>& read) {
  constexpr Seconds between_reads{10};
  constexpr Seconds earliest_stall{50};
  if (status.state != State::running || !status.started) return;
  const std::scoped_lock lock(mutex_);
  if (run_ != run.id || now() > read_at_ + between_reads) {
    run_ = run.id;
    read_at_ = now();
    try {
      state_ = now() > *status.started + earliest_stall || has_watch_keys(run) ? read() : Value();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::interrupted) throw;
      state_ = Value();
    }
  }
  add_watch_state(status, state_);
}

bool has_watch_keys(const RunRef& run) {
  const Value plan = run.plan();
  return plan["job"]["max_restarts"].integer() > 0 || !plan["job"]["stall_timeout"].is_null();
}

}  // namespace sortie::engines
