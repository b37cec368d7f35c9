#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "prepare/engines.hpp"
#include "runs/record/group.hpp"
#include "runs/waiting.hpp"

namespace sortie::runs {

/// Where one job of a group stands.
struct GroupJobState {
  /// The choice that has been started, or is to be started next.
  std::size_t choice = 0;
  /// Whether that choice is still to be sent. It has a `run` if it waits, or if a launcher died submitting it.
  bool unsent = true;
  std::optional<Run> run;
  Status status{.state = State::queued};
  std::optional<Wait> wait;  ///< of an unsent one

  [[nodiscard]] bool is_active() const { return !unsent && !has_ended(status.state); }
  [[nodiscard]] bool is_waiting() const {
    return !unsent && (status.state == State::queued || status.state == State::starting);
  }
};

/// From the members' own run folders, with one call to each engine. `known` is an earlier answer, whose ends still
/// hold.
std::vector<GroupJobState> observe_members(const Run& run, const Group& group, Engines& engines,
                                           std::vector<GroupJobState> known = {});

/// Whether a Sortie process must still do something for the member: send it, or watch whether it starts or trails.
bool needs_launcher(const Group& group, std::size_t index, const GroupJobState& state);

/// Calls `act` for each member. One job's failure is thrown only once the others have had their turn.
void try_each(const std::vector<GroupJobState>& members,
              const std::function<void(const GroupJobState&, std::size_t)>& act);

/// The runs that a member has had so far, in order, but for any that cannot be read: `observe_members` reports those.
std::vector<Run> runs_of(const Group::GroupJob& member);
/// The run itself, or the runs of a group's jobs.
std::vector<Run> jobs_of(const Run& run);

/// What has been read of one group, kept between polls so that a large sweep is parsed once. Empty at first.
struct GroupCache {
  Group group;
  std::vector<GroupJobState> members;
};

// What an engine does for one job, these do for a group, by asking the engines of its jobs.

Status group_status(const Run& run, GroupCache& cache, Engines& engines);
LogPage group_logs(const Run& run, GroupCache& cache, const LogQuery& query, Engines& engines);
void stop_group(const Run& run, GroupCache& cache, StopMode mode, Engines& engines);

/// How to follow jobs on several engines at once. See `EngineInfo`.
struct Pace {
  Milliseconds poll_interval{200};
  Milliseconds log_delay{};
  bool stops_on_interrupt = true;
};

Pace pace_of(std::span<const Group::GroupJob> members);

}  // namespace sortie::runs
