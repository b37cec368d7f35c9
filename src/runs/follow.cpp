#include "runs/follow.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/interrupt.hpp"
#include "engines/log_files.hpp"
#include "runs/control.hpp"
#include "runs/observe.hpp"

namespace sortie::runs {
namespace {

// Each has been through the engine's own retries already.
constexpr int most_failed_looks = 3;
constexpr Seconds longest_unknown{10};
// How often a log that was found urgent is polled, and for how long.
constexpr Milliseconds urgent_interval{200};
constexpr Seconds urgent_time{10};

Error left_running(const Error& error, const Run& run) {
  return with_note(error, error.kind(), "run.detached",
                   fmt::format("the job {} was not stopped, and still runs unless it has ended by itself", run.name),
                   fmt::format("come back with `sortie logs --follow {0}`, or stop it with `sortie stop {0}`", run.id));
}

}  // namespace

Follower::Follower(Run run, Engines& engines, Watcher watcher)
    : run_(std::move(run)), engines_(engines), watcher_(std::move(watcher)) {
  // An engine that this Sortie lacks fails at once, and is not taken for an outage.
  if (!run_.is_group) engines_.get(run_.backend);
}

Pace Follower::pace() const {
  if (run_.is_group) return pace_of(group_.group.members);
  const EngineInfo& info = Engines::info(run_.backend);
  return {now() < urgent_until_ ? urgent_interval : info.poll_interval, info.log_delay, info.stops_on_interrupt};
}

LogPage Follower::next_page() {
  const LogQuery query{cursor_, watcher_.rank, !watcher_.on_log, watcher_.tail};
  if (run_.is_group) return group_logs(run_, group_, query, engines_);
  if (query.save_only && !Engines::info(run_.backend).loses_logs) return {};
  return engines_.get(run_.backend).logs(*sent_, query);
}

void Follower::read_logs() {
  if (sent_) sent_->end = run_.history().end;
  if (!sent_) sent_ = find_submitted(run_, engines_);
  for (bool more = sent_.has_value(); more;) {
    if (watcher_.on_log) throw_if_interrupted();
    LogPage page = next_page();
    if (page.is_urgent) urgent_until_ = now() + urgent_time;
    if (!watcher_.on_log) return;
    for (const auto& chunk : page.chunks) {
      if (!watcher_.tail) {
        watcher_.on_log(chunk);
      } else if (auto [tail, is_new] = tails_.try_emplace({chunk.job, chunk.rank, chunk.is_error_stream}, chunk);
                 !is_new) {
        tail->second.bytes += chunk.bytes;
      }
    }
    cursor_ = std::move(page.cursor);
    more = page.more;
  }
  if (watcher_.tail) hand_over_tails();
  if (watcher_.on_idle) watcher_.on_idle();
}

void Follower::hand_over_tails() {
  // All that comes after this is new.
  const std::size_t count = *std::exchange(watcher_.tail, std::nullopt);
  for (auto& [writer, tail] : std::exchange(tails_, {})) {
    tail.bytes.erase(0, engines::start_of_last_lines(tail.bytes, count));
    tail.stamps.clear();
    if (!tail.bytes.empty()) watcher_.on_log(tail);
  }
}

void Follower::tell_of_change(const Status& status) {
  if (!watcher_.on_change || has_ended(status.state)) return;
  if (told_ && told_->state == status.state && told_->reason == status.reason && told_->diagnosis == status.diagnosis)
    return;
  if (told_ && watcher_.calm > Seconds() && now() - told_at_ < watcher_.calm) return;
  watcher_.on_change(status);
  told_ = Status{.state = status.state, .reason = status.reason, .diagnosis = status.diagnosis};
  told_at_ = now();
}

Status Follower::look() {
  for (int failed = 1;; ++failed) {
    try {
      // In this order, so that the log of a run that has ended is whole.
      Status status = observe(run_, engines_, group_);
      tell_of_change(status);
      has_seen_end_ = has_ended(status.state);
      read_logs();
      return status;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::outside || failed == most_failed_looks) throw;
      engines_.progress().say(fmt::format("{}; trying again", error.what()));
      pause_for(pace().poll_interval);
    }
  }
}

void Follower::read_late_logs(const Status& end) {
  if (!watcher_.on_log) return;
  const Time deadline = std::min(end.ended.value_or(now()), now()) + pace().log_delay;
  while (now() < deadline) {
    pause_for(std::min(pace().poll_interval, deadline - now()));
    read_logs();
  }
}

Status Follower::follow() {
  try {
    Time last_known = now();
    for (auto pause = pace().poll_interval / 16;; pause = std::min(pause * 2, pace().poll_interval)) {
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
    if (has_seen_end_) throw;
    throw left_running(error, run_);
  }
}

Status Follower::follow_own() {
  while (true) {
    try {
      if (interrupts_ > 0) request_stop(run_, interrupts_ == 1 ? StopMode::graceful : StopMode::kill, engines_);
      return follow();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::interrupted || !pace().stops_on_interrupt) throw;
      acknowledge_interrupt();
      engines_.progress().say(++interrupts_ == 1 ? "stopping the job; press Ctrl-C again to kill it"
                                                 : "killing the job");
    }
  }
}

}  // namespace sortie::runs
