#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/time.hpp"
#include "core/config/value.hpp"

namespace sortie {

enum class State { submitting, queued, starting, running, succeeded, failed, stopped, unknown };

struct Status {
  State state = State::unknown;
  std::optional<int> exit_code;
  /// Why it waits, failed or was stopped. The first line is a summary.
  std::string reason;
  /// It failed for want of something outside the job, such as torchrun or disk space.
  bool outside_failure = false;
  std::optional<Time> started;
  std::optional<Time> ended;
  /// Further facts to show, such as `billable_seconds`: a flat map. `lacking`, as `capacity` or `quota`, lets a
  /// `fallback` take the place of a job that has ended.
  Value details;
  /// Why it failed or hangs, as the run's JSON has it. Null when nothing is wrong.
  Value diagnosis;
  Value restarts;  ///< a list, with why each attempt before the last ended
  Value usage;     ///< of an ended run: its peak memory, and its use of CPUs and GPUs
  /// For a group: a report for each of its jobs.
  Value members;
};

std::string_view name_of(State state);
bool has_ended(State state);

/// An engine's count of one node's seconds, for all nodes. Null for a count that cannot be true: costs follow from it.
Value seconds_of_all_nodes(std::int64_t seconds, int node_count);

Value to_value(const Status& status);
Status status_from(const Value& value);

}  // namespace sortie
