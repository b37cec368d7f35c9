#include "runs/group_tracker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/base/files.hpp"
#include "runs/control.hpp"
#include "runs/group_jobs.hpp"
#include "runs/observe.hpp"
#include "runs/record/store.hpp"

namespace sortie::runs {
namespace {

// A group is in the first of these states that any of its jobs is in.
constexpr std::array telling_first{State::running, State::starting, State::submitting, State::queued,
                                   State::unknown, State::failed,   State::stopped,    State::succeeded};

Value member_report(const Group::GroupJob& member, const GroupJobState& state, std::size_t index) {
  const auto& choice = member.choices[state.choice];
  Value value =
      report(state.run.value_or(Run{.id = choice.id, .name = choice.name, .backend = choice.backend}), state.status);
  value.set("index", index);
  value.set("varied", member.varied);
  value.set("fallback", state.choice);
  return value;
}

Status sum_of(const std::vector<GroupJobState>& members) {
  Status sum;
  Strings tally;
  for (const State state : telling_first) {
    const auto count =
        std::ranges::count(members, state, [](const GroupJobState& member) { return member.status.state; });
    if (count > 0 && tally.empty()) sum.state = state;
    if (count > 0) tally.push_back(fmt::format("{} {}", count, name_of(state)));
  }
  sum.reason = join(tally, ", ");
  const auto unclear = std::ranges::find_if(
      members, [](const GroupJobState& member) { return !member.unsent && member.status.state == State::unknown; });
  if (unclear != members.end())
    sum.reason += fmt::format("; job {}: {}", unclear - members.begin(), unclear->status.reason);
  for (const GroupJobState& member : members) {
    const Status& status = member.status;
    if (status.started) sum.started = std::min(*status.started, sum.started.value_or(Time::max()));
    if (status.ended && has_ended(sum.state)) sum.ended = std::max(*status.ended, sum.ended.value_or(Time::min()));
    if (status.state == sum.state && has_ended(sum.state) && !sum.exit_code) sum.exit_code = status.exit_code;
  }
  return sum;
}

class GroupTracker final : public Tracker {
 public:
  explicit GroupTracker(Engines& engines) : engines_(engines) {}

  std::vector<Status> status(std::span<const SubmittedRun> runs) override {
    std::vector<Status> all;
    for (const auto& job : runs) all.push_back(status_of(job.run));
    return all;
  }

  LogPage logs(const SubmittedRun& job, const Value& cursor, std::optional<int> rank) override {
    const Group& group = known(job.run).group;
    // The cursor also holds the member to go on with, so that a page stays small however many there are.
    LogPage page{.cursor = cursor};
    auto index = static_cast<std::size_t>(cursor["next"].integer());
    while (index < group.members.size() && page.chunks.empty()) {
      const bool has_more = read_member(group.members[index], rank, page);
      for (auto& chunk : page.chunks) chunk.job = group.is_sweep ? std::optional(index) : std::nullopt;
      if (!has_more) ++index;
    }
    page.more = index < group.members.size();
    page.cursor.set("next", page.more ? index : 0);
    return page;
  }

  void save_logs(const SubmittedRun& job) override {
    for (const GroupJobState& member : known(job.run).members) {
      if (const auto sent = member.run.and_then(as_submitted)) engines_.get(sent->run.backend).save_logs(*sent);
    }
  }

  void stop(const SubmittedRun& job, StopMode mode) override {
    try_each(look(job.run), [&](const GroupJobState& member, std::size_t /*index*/) {
      if (member.is_active() && member.run) request_stop(*member.run, mode, engines_);
    });
  }

  [[nodiscard]] Milliseconds poll_interval() const override { return poll_interval_; }
  [[nodiscard]] Milliseconds log_delay() const override { return log_delay_; }
  [[nodiscard]] bool stops_on_interrupt() const override { return stops_on_interrupt_; }

 private:
  struct Known {
    Group group;
    std::vector<GroupJobState> members;
  };

  Known& known(const Run& run) {
    if (const auto found = known_.find(run.id); found != known_.end()) return found->second;
    Known& made = known_[run.id] = {.group = Group::open(run)};
    for (auto& member : made.group.members) {
      for (auto& choice : member.choices) {
        const Engine& backend = engines_.get(choice.backend);
        poll_interval_ = std::max(poll_interval_, backend.poll_interval());
        log_delay_ = std::max(log_delay_, backend.log_delay());
        stops_on_interrupt_ = stops_on_interrupt_ && backend.stops_on_interrupt();
        choice.job = {};
      }
    }
    return made;
  }

  const std::vector<GroupJobState>& look(const Run& run) {
    Known& about = known(run);
    about.members = observe_members(run, about.group, engines_, std::move(about.members));
    return about.members;
  }

  /// Adds one page of the member's log. Returns whether it may have more.
  bool read_member(const Group::GroupJob& member, std::optional<int> rank, LogPage& page) {
    for (const Run& run : runs_of(member)) {
      const auto job = as_submitted(run);
      if (!job) continue;
      LogPage own = engines_.get(run.backend).logs(*job, page.cursor["runs"][run.id], rank);
      page.cursor.slot("runs").set(run.id, std::move(own.cursor));
      page.chunks.append_range(std::move(own.chunks));
      if (own.more) return true;
    }
    return false;
  }

  Status status_of(const Run& run) {
    // Before the members: a launcher lets go of its lock only when it has done all that it will.
    const bool has_launcher = run.has_launcher();
    const History history = run.history();
    std::vector<GroupJobState> members = look(run);
    const Group& group = known(run).group;

    bool is_left_undone = false;
    Value reports = Value::list();
    for (std::size_t index = 0; index < members.size(); ++index) {
      GroupJobState& member = members[index];
      if (member.unsent && has_launcher) {
        member.status.reason =
            group.after.empty() ? "not sent yet" : "not sent yet; it waits for " + join(group.after, ", ");
      } else if (member.unsent && history.abandoned) {
        member.status = {.state = State::failed, .reason = *history.abandoned};
      } else if (member.unsent) {
        member.status = {.state = history.stop_requested ? State::stopped : State::unknown,
                         .reason = "it was never sent"};
      }
      if (member.unsent) member.status.details.set("sent", false);
      const bool has_work = needs_launcher(group.members[index], member) && !has_ended(member.status.state);
      is_left_undone = is_left_undone || (has_work && !has_launcher && !history.stop_requested);
      reports.push(member_report(group.members[index], member, index));
    }
    Status status = group.is_sweep ? sum_of(members) : members.front().status;
    if (is_left_undone) {
      status.reason += fmt::format("{}its launcher has gone; `sortie resume {}` takes it up",
                                   status.reason.empty() ? "" : "; ", run.id);
    }
    status.members = std::move(reports);
    return status;
  }

  Engines& engines_;
  std::map<std::string, Known> known_;
  Milliseconds poll_interval_{200};
  Milliseconds log_delay_{};
  bool stops_on_interrupt_ = true;
};

}  // namespace

Tracker& tracker_of(const Run& run, Engines& engines) {
  if (!run.is_group) return engines.get(run.backend);
  auto& tracker = engines.group_tracker();
  if (!tracker) tracker = std::make_unique<GroupTracker>(engines);
  return *tracker;
}

}  // namespace sortie::runs
