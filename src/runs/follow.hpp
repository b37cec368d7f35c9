#pragma once

#include <functional>
#include <map>
#include <optional>
#include <tuple>

#include "runs/group_jobs.hpp"

namespace sortie::runs {

/// Whoever watches a run. Without `on_log` no log is read.
struct Watcher {
  std::function<void(const LogChunk&)> on_log;
  /// All that has arrived so far has been handed over.
  std::function<void()> on_idle;
  /// The state or its reason has changed, and the run has not ended.
  std::function<void(const Status&)> on_change;
  std::optional<int> rank;
  /// Of the log so far, only this many lines from the end of each node's.
  std::optional<std::size_t> tail;
  /// The least time between two calls of `on_change`.
  Seconds calm{};
};

/// Reads a run's log and state. After an interruption it goes on where it was, so no line comes twice.
class Follower {
 public:
  Follower(Run run, Engines& engines, Watcher watcher);

  /// Hands over the log so far.
  void read_logs();
  /// Until the run has ended and its last line has come, or its state has stayed unknown for a while.
  Status follow();
  /// As `follow`, for the command that started the run. Where the engine stops on Ctrl-C, the first stops the job and
  /// the second kills it; `interrupted` then says so.
  Status follow_own();
  [[nodiscard]] bool interrupted() const { return interrupts_ > 0; }

 private:
  [[nodiscard]] Pace pace() const;
  LogPage next_page();
  void hand_over_tails();
  void tell_of_change(const Status& status);
  Status look();
  void read_late_logs(const Status& end);

  Run run_;
  Engines& engines_;
  Watcher watcher_;
  std::optional<RunRef> sent_;
  GroupCache group_;
  Time urgent_until_;  ///< see `LogPage::is_urgent`
  Value cursor_;
  bool has_seen_end_ = false;
  std::optional<Status> told_;
  Time told_at_;
  /// What has been read for `Watcher::tail`, by job, rank and stream.
  std::map<std::tuple<std::optional<std::size_t>, int, bool>, LogChunk> tails_;
  int interrupts_ = 0;
};

}  // namespace sortie::runs
