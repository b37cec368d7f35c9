#include "runs/group_jobs.hpp"

#include "runs/observe.hpp"
#include "runs/record/store.hpp"

namespace sortie::runs {
namespace {

bool may_move_on(const Group::GroupJob& member, const GroupJobState& state) {
  return state.choice + 1 < member.alternatives.size() || member.alternatives[state.choice].max_pending;
}

/// Records the job's first start, since an engine shows a requeued or evicted job as one that never ran.
void keep_start(GroupJobState& state) {
  const auto started = state.run->history().started;
  if (!started && state.status.state == State::running)
    record_if_possible([&] { state.run->record_started(state.status.started.value_or(now())); });
  if (started && state.is_waiting()) state.status.started = started;
}

/// Reads what the status of a member's newest run means for the member.
void settle(const Group::GroupJob& member, GroupJobState& state) {
  if (was_never_sent(state.status) && !state.run->history().end) {
    state.unsent = true;
    state.wait = Wait::of(*state.run);
    state.status = state.wait ? state.wait->status() : Status{.state = State::queued};
  } else if (!has_ended(state.status.state)) {
    if (may_move_on(member, state)) keep_start(state);
  } else if (const bool given_up = state.run->history().given_up;
             state.status.state != State::succeeded && (given_up || state.status.details.contains("lacking"))) {
    if (given_up) state.status.reason = "it did not start within max_pending";
    state.status.state = State::failed;
    if (state.choice + 1 < member.alternatives.size()) state = {.choice = state.choice + 1};
  }
}

}  // namespace

std::vector<Run> runs_of(const Group::GroupJob& member) {
  std::vector<Run> made;
  for (const auto& choice : member.alternatives) {
    try {
      if (const auto folder = folder_for(choice.id); fs::exists(folder)) made.push_back(Run::open(folder));
    } catch (const Error& error) {
      if (!is_within(error.code(), "run")) throw;
    }
  }
  return made;
}

std::vector<Run> jobs_of(const Run& run) {
  if (!run.is_group) return {run};
  std::vector<Run> jobs;
  for (const auto& member : Group::open(run).members) jobs.append_range(runs_of(member));
  return jobs;
}

std::vector<GroupJobState> observe_members(const Run& run, const Group& group, Engines& engines,
                                           std::vector<GroupJobState> known) {
  known.resize(group.members.size());
  std::vector<Run> asked;
  std::vector<std::size_t> places;
  for (std::size_t index = 0; index < known.size(); ++index) {
    GroupJobState& state = known[index];
    if (!state.unsent && has_ended(state.status.state)) continue;
    const auto& alternatives = group.members[index].alternatives;
    const auto exists = [&](std::size_t choice) { return fs::exists(folder_for(alternatives[choice].id)); };
    const auto was_begun = [&](std::size_t choice) {
      return exists(choice) || run.has_seen_arrive(alternatives[choice].id);
    };
    state = {.choice = state.choice};
    while (state.choice + 1 < alternatives.size() && was_begun(state.choice + 1)) ++state.choice;
    if (!was_begun(state.choice)) continue;
    state.unsent = false;
    if (!exists(state.choice) && run.has_seen_arrive(alternatives[state.choice].id)) {
      state.status = {.state = State::failed, .reason = "it was sent, and its folder has been removed since"};
      continue;
    }
    try {
      state.run = asked.emplace_back(Run::open(folder_for(alternatives[state.choice].id)));
      places.push_back(index);
    } catch (const Error& error) {
      state.status = {.reason = error.what()};
    }
  }
  auto statuses = observe_all(asked, engines);
  for (std::size_t answer = 0; answer < places.size(); ++answer) {
    known[places[answer]].status = std::move(statuses[answer]);
    settle(group.members[places[answer]], known[places[answer]]);
  }
  return known;
}

void try_each(const std::vector<GroupJobState>& members,
              const std::function<void(const GroupJobState&, std::size_t)>& act) {
  std::optional<Error> failure;
  for (std::size_t index = 0; index < members.size(); ++index) {
    try {
      act(members[index], index);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::interrupted) throw;
      failure = error;
    }
  }
  if (failure) throw Error(*failure);
}

bool needs_launcher(const Group& group, std::size_t index, const GroupJobState& state) {
  const Group::GroupJob& member = group.members[index];
  if (state.unsent) return true;
  if (has_ended(state.status.state)) return false;
  if (!state.run) return false;  // its folder is damaged
  const History history = state.run->history();
  // Without an answer it may never have reached its engine.
  if (state.status.state == State::unknown && !history.handle) return !history.damaged;
  if (group.stops_early) return true;
  // While it is being stopped it counts as running, and the next choice is still to be sent.
  if (state.choice + 1 < member.alternatives.size() && history.given_up) return true;
  return may_move_on(member, state) && state.status.state != State::running && !state.status.started;
}

}  // namespace sortie::runs
