#include "runs/scheduler.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/base/background.hpp"
#include "core/base/environment.hpp"
#include "core/base/interrupt.hpp"
#include "core/base/parallel.hpp"
#include "core/config/json.hpp"
#include "runs/control.hpp"
#include "runs/observe.hpp"
#include "runs/room.hpp"
#include "runs/stored_job.hpp"
#include "runs/submit.hpp"
#include "runs/record/store.hpp"

namespace sortie::launch {
namespace {

constexpr std::size_t submitters = 8;
constexpr int most_tries = 6;
constexpr std::int64_t slowest_pace = 10'000;
constexpr std::chrono::hours longest_outage{1};

std::optional<std::string> changed_input(const Value& stored, const Draft& draft) {
  for (const auto& entry : stored["inputs"].entries()) {
    const auto is_same = [&](const auto& upload) {
      return upload.first == entry.key && upload.second.digest == entry.value.text();
    };
    if (std::ranges::none_of(draft.facts().uploads, is_same)) return entry.key;
  }
  return std::nullopt;
}

bool is_called_off(const History& history) { return history.stop_requested || history.abandoned || history.end; }

/// Hands a campaign and its lock to a `sortie drive` process that outlives this one. It finds `secrets` as variables.
void drive_in_background(const Run& run, const FileLock& launcher, const Named<std::string>& secrets) {
  const int lock = launcher.descriptor().number();
  const Descriptor log = Descriptor::open(run.folder / "launcher.log", O_WRONLY | O_CREAT | O_APPEND);
  spawn_in_background({.argv = {this_program(), "drive", run.folder, std::to_string(lock)}, .set = secrets}, log, lock);
}

}  // namespace

Driver::Driver(Run run, Backends& backends, Named<std::string> secrets)
    : run_(std::move(run)), backends_(backends), secrets_(std::move(secrets)), campaign_(Campaign::open(run_)) {}

bool Driver::may_start() {
  bool all_succeeded = true;
  for (const auto& id : campaign_.after) {
    const bool is_gone = !fs::exists(runs::folder_for(id));
    const State state = is_gone ? State::failed : observe(Run::open(runs::folder_for(id)), backends_).state;
    all_succeeded = all_succeeded && state == State::succeeded;
    if (!has_ended(state) || state == State::succeeded) continue;
    run_.record_abandoned(fmt::format("it was to start after the run {}, which {}", id,
                                      is_gone ? "has been removed" : "did not succeed"));
    return false;
  }
  return all_succeeded;
}

void Driver::give_up_if_overdue(const Campaign::Member& member, const MemberState& state) {
  const auto& limit = member.choices[state.choice].max_pending;
  // One that has started before waits again after a requeue or an eviction, and has checkpoints to lose.
  if (!limit || !state.is_waiting() || state.status.started) return;
  const History history = state.run->history();
  if (!history.submitted || now() - *history.submitted < *limit) return;
  if (!history.given_up) {
    backends_.progress().say(fmt::format("{} has waited {}; giving it up", state.run->name, human(*limit)));
    state.run->record_given_up();
  }
  // The next choice starts only once this one is seen to have ended.
  request_stop(*state.run, StopMode::kill, backends_);
}

void Driver::start(std::size_t index, Backends& backends) {
  const auto& choice = campaign_.members[index].choices[members_[index].choice];
  const Value stored = config::parse_json(choice.job).value_or(Value());
  Request request = request_to_repeat(stored, run_.folder);
  request.project = run_.project;
  request.identity = {.id = choice.id, .name = choice.name, .campaign = run_.id};
  request.known_secrets = secrets_;
  backends.prices().allow(Prices::Asking::for_a_cap);
  Draft draft(request, backends);

  const fs::path folder = runs::folder_for(choice.id);
  const History history = fs::exists(folder) ? Run::open(folder).history() : History{};
  if (history.handle || history.end) return;
  if (const auto input = changed_input(stored, draft); input && !history.sending) {
    return run_.record_abandoned(fmt::format(
        "it was not sent: the input {} has changed since the launch; `sortie rerun {}` runs all jobs on the new data",
        *input, run_.id));
  }
  const auto secrets = history.sending ? draft.read_secrets() : make_ready(draft);
  if (has_errors(draft.findings())) throw Error(ErrorKind::input, draft.findings());
  if (history.sending) {
    send_again(Run::open(folder), draft.backend(), secrets, backends.progress());
  } else {
    if (fs::exists(folder)) discard(Run::open(folder), draft.backend(), backends.progress());
    submit(draft, secrets, backends.progress());
  }
  // `stop` may have looked before this run was there.
  if (run_.history().stop_requested) request_stop(Run::open(folder), StopMode::graceful, backends);
}

void Driver::start_patiently(std::size_t index, Backends& backends) {
  for (int tries = 1; !is_called_off(run_.history()); ++tries) {
    try {
      pause_for(Milliseconds(pace_));
      start(index, backends);
      pace_ = pace_ * 3 / 4;
      return;
    } catch (const Error& error) {
      if (!is_passing(error) || tries == most_tries) throw;
      pace_ = std::clamp<std::int64_t>(pace_ * 2, 250, slowest_pace);
      backends.progress().say(fmt::format("{}; slowing down", error.what()));
    }
  }
}

void Driver::start_all(const std::vector<std::size_t>& indexes) {
  if (indexes.empty()) return;
  // The first goes alone: it uploads what the others share, and a mistake that all share stops here.
  start_patiently(indexes.front(), backends_);
  std::atomic<std::size_t> next = 1;
  const auto threads = std::min(submitters, indexes.size() - 1);
  const auto submitter = [&](std::size_t) {
    Backends own(backends_.progress());
    try {
      for (std::size_t at = next++; at < indexes.size(); at = next++) start_patiently(indexes[at], own);
    } catch (...) {
      next = indexes.size();
      throw;
    }
  };
  parallel_for(threads, submitter, threads);
}

std::vector<std::size_t> Driver::jobs_due() const {
  const auto demand_of = [&](std::size_t index) -> const Demand& {
    return campaign_.members[index].choices[members_[index].choice].demand;
  };
  Room room;
  int active = 0;
  for (std::size_t index = 0; index < members_.size(); ++index) {
    if (!members_[index].is_active()) continue;
    room.take(demand_of(index));
    ++active;
  }
  std::vector<std::size_t> due;
  for (std::size_t index = 0; index < members_.size(); ++index) {
    if (members_[index].unsent &&
        (campaign_.max_parallel ? active++ < *campaign_.max_parallel : room.take_if_free(demand_of(index))))
      due.push_back(index);
  }
  return due;
}

bool Driver::advance() {
  for (bool again = true; again;) {
    if (is_called_off(run_.history())) return false;
    members_ = observe_members(run_, campaign_, backends_, std::move(members_));
    const bool has_begun =
        std::ranges::any_of(members_, [](const MemberState& state) { return state.run || state.choice > 0; });
    if (!has_begun && !may_start()) return !run_.history().abandoned;

    for (std::size_t index = 0; index < members_.size(); ++index)
      give_up_if_overdue(campaign_.members[index], members_[index]);
    const auto due = jobs_due();
    start_all(due);
    // A refusal may have made room for a fallback. Only then is it worth asking the engines again at once.
    again = false;
    for (const std::size_t index : due) {
      const auto made = runs_of(campaign_.members[index]);
      if (made.empty()) continue;
      members_[index] = {.choice = members_[index].choice, .unsent = false, .run = made.back()};
      again = again || made.back().history().end;
    }
  }
  for (std::size_t index = 0; index < members_.size(); ++index) {
    if (needs_launcher(campaign_.members[index], members_[index])) return true;
  }
  return false;
}

void Driver::finish() {
  Milliseconds interval(200);
  for (const auto& choice : campaign_.members.front().choices)
    interval = std::max(interval, backends_.get(choice.backend).poll_interval());
  for (const auto& id : campaign_.after) {
    if (fs::exists(runs::folder_for(id)))
      interval = std::max(interval, backends_.get(Run::open(runs::folder_for(id)).backend).poll_interval());
  }
  for (Time last_success = now();; pause_for(interval)) {
    try {
      if (!advance()) return;
      last_success = now();
    } catch (const Error& error) {
      if (!is_passing(error) || now() - last_success > longest_outage) throw;
      backends_.progress().say(fmt::format("{}; trying again", error.what()));
      pause_for(Milliseconds(slowest_pace));
    }
  }
}

void drive(const Run& run, const FileLock& launcher, const Named<std::string>& secrets, Backends& backends) {
  try {
    if (Driver(run, backends, secrets).advance()) drive_in_background(run, launcher, secrets);
  } catch (const Error& error) {
    Findings findings = error.findings();
    findings.push_back(
        {.severity = Severity::note,
         .code = "campaign.unfinished",
         .message = "some jobs were not sent; those that were run on",
         .hint = fmt::format("`sortie resume {0}` sends the rest, and `sortie stop {0}` stops them all", run.id)});
    // Never bad input, which would say that nothing was submitted.
    throw Error(error.kind() == ErrorKind::interrupted ? ErrorKind::interrupted : ErrorKind::outside,
                std::move(findings));
  }
}

}  // namespace sortie::launch
