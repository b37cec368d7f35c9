#include "runs/follow.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/interrupt.hpp"
#include "runs/control.hpp"
#include "runs/group_tracker.hpp"
#include "runs/observe.hpp"

namespace sortie::runs {
namespace {

// Each has been through the engine's own retries already.
constexpr int most_failed_looks = 3;
constexpr Seconds longest_unknown{10};

Error left_running(const Error& cause, const Run& run) {
  Findings findings = cause.findings();
  findings.push_back(
      {.severity = Severity::note,
       .code = "run.detached",
       .message = fmt::format("the job {} was not stopped, and still runs unless it has ended by itself", run.name),
       .hint = fmt::format("come back with `sortie logs --follow {0}`, or stop it with `sortie stop {0}`", run.id)});
  return {cause.kind(), std::move(findings)};
}

}  // namespace

Follower::Follower(Run run, Engines& engines, Watcher watcher)
    : run_(std::move(run)), engines_(engines), engine_(tracker_of(run_, engines)), watcher_(std::move(watcher)) {}

void Follower::read_logs() {
  if (!job_) job_ = find_submitted(run_, engines_);
  if (!job_) return;
  if (!watcher_.on_log) return engine_.save_logs(*job_);
  for (bool more = true; more;) {
    throw_if_interrupted();
    LogPage page = engine_.logs(*job_, cursor_, watcher_.rank);
    for (const auto& chunk : page.chunks) watcher_.on_log(chunk);
    cursor_ = std::move(page.cursor);
    more = page.more;
  }
  if (watcher_.on_idle) watcher_.on_idle();
}

Status Follower::look() {
  for (int failed = 1;; ++failed) {
    try {
      // In this order, so that the log of a run that has ended is whole.
      Status status = observe(run_, engines_);
      const bool changed = !shown_ || shown_->state != status.state || shown_->reason != status.reason;
      if (changed && watcher_.on_change && !has_ended(status.state)) watcher_.on_change(status);
      shown_ = status;
      read_logs();
      return status;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::outside || failed == most_failed_looks) throw;
      engines_.progress().say(fmt::format("{}; trying again", error.what()));
      pause_for(engine_.poll_interval());
    }
  }
}

void Follower::read_late_logs(const Status& end) {
  if (!watcher_.on_log) return;
  const Time deadline = std::min(end.ended.value_or(now()), now()) + engine_.log_delay();
  while (now() < deadline) {
    pause_for(std::min(engine_.poll_interval(), deadline - now()));
    read_logs();
  }
}

Status Follower::follow() {
  try {
    Time last_known = now();
    for (auto pause = engine_.poll_interval() / 16;; pause = std::min(pause * 2, engine_.poll_interval())) {
      Status status = look();
      if (has_ended(status.state)) {
        read_late_logs(status);
        return status;
      }
      if (status.state != State::unknown) last_known = now();
      if (now() - last_known > longest_unknown) return status;
      pause_for(pause);
    }
  } catch (const Error& error) {
    if (shown_ && has_ended(shown_->state)) throw;
    throw left_running(error, run_);
  }
}

Status Follower::follow_own() {
  while (true) {
    try {
      if (interrupts_ > 0) request_stop(run_, interrupts_ == 1 ? StopMode::graceful : StopMode::kill, engines_);
      return follow();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::interrupted || !engine_.stops_on_interrupt()) throw;
      acknowledge_interrupt();
      engines_.progress().say(++interrupts_ == 1 ? "stopping the job; press Ctrl-C again to kill it"
                                                 : "killing the job");
    }
  }
}

}  // namespace sortie::runs
