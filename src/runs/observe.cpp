#include "runs/observe.hpp"

#include <fmt/format.h>

#include <functional>
#include <map>
#include <variant>

#include "runs/group_tracker.hpp"

namespace sortie::runs {
namespace {

/// For a run that has no launcher, and no record of having arrived.
std::optional<SubmittedRun> look_for(const Run& run, const History& history, Engines& engines) {
  Engine& backend = engines.get(run.backend);
  auto handle = history.sending ? backend.find(run) : std::nullopt;
  if (!handle && (history.damaged || !fs::exists(run.folder))) throw run.lost_history();
  if (!handle) return std::nullopt;
  if (history.damaged)
    engines.progress().say(fmt::format("{}; found the job with its engine", run.lost_history().what()));
  SubmittedRun job{run, std::move(*handle)};
  // The launcher was to pass this on.
  if (history.stop_requested) backend.stop(job, StopMode::graceful);
  note_arrival(job);
  return job;
}

/// The status, when the run's own folder tells it; else how to ask the engine.
std::variant<Status, SubmittedRun> consult_record(const Run& run, Engines& engines) {
  // In this order: a launcher records the submission before it lets go of its lock.
  const bool has_launcher = run.has_launcher();
  History history = run.history();
  if (history.end) return std::move(*history.end);
  if (history.handle) return SubmittedRun{run, std::move(*history.handle)};
  if (has_launcher) return Status{.state = State::submitting};
  if (auto job = look_for(run, history, engines)) return std::move(*job);
  // Not recorded as its end, in case a request is still on its way.
  return Status{.state = State::failed,
                .reason = "its launcher ended before the engine had the job, so it never started",
                .details = Value::map({{"sent", false}})};
}

/// Another Sortie may have recorded the end and begun to clean while we asked. Our answer is then about remains.
Status conclude(const Run& run, Status answer) {
  if (auto end = run.history().end) return std::move(*end);
  if (!fs::exists(run.folder)) throw run.lost_history();
  if (has_ended(answer.state)) record_if_possible([&] { run.record_end(answer); });
  return answer;
}

Status unknown_because(const Error& error) {
  if (error.kind() == ErrorKind::interrupted) throw Error(error);
  return {.reason = error.what()};
}

std::vector<Status> statuses_from(Tracker& tracker, std::span<const SubmittedRun> jobs) {
  try {
    return tracker.status(jobs);
  } catch (const Error& error) {
    // One run's folder must not hide the others, so the halves are asked apart. An engine's failure is that of all.
    if (jobs.size() == 1 || !is_within(error.code(), "run")) return {jobs.size(), unknown_because(error)};
    auto statuses = statuses_from(tracker, jobs.first(jobs.size() / 2));
    statuses.append_range(statuses_from(tracker, jobs.subspan(jobs.size() / 2)));
    return statuses;
  }
}

}  // namespace

Status observe(const Run& run, Engines& engines) {
  auto known = consult_record(run, engines);
  if (auto* status = std::get_if<Status>(&known)) return std::move(*status);
  return conclude(run, tracker_of(run, engines).status({&std::get<SubmittedRun>(known), 1}).at(0));
}

std::vector<Status> observe_all(std::span<const Run> runs, Engines& engines) {
  struct Question {
    std::vector<SubmittedRun> jobs;
    std::vector<std::size_t> places;
  };
  std::map<Tracker*, Question> questions;
  std::vector<Status> statuses(runs.size());
  for (std::size_t place = 0; place < runs.size(); ++place) {
    try {
      auto known = consult_record(runs[place], engines);
      if (auto* status = std::get_if<Status>(&known)) {
        statuses[place] = std::move(*status);
      } else {
        Question& question = questions[&tracker_of(runs[place], engines)];
        question.jobs.push_back(std::get<SubmittedRun>(std::move(known)));
        question.places.push_back(place);
      }
    } catch (const Error& error) {
      statuses[place] = unknown_because(error);
    }
  }
  for (const auto& [tracker, question] : questions) {
    auto answers = statuses_from(*tracker, question.jobs);
    for (std::size_t index = 0; index < question.jobs.size(); ++index) {
      Status& status = statuses[question.places[index]];
      try {
        status = conclude(question.jobs[index].run, std::move(answers.at(index)));
      } catch (const Error& error) {
        status = unknown_because(error);
      }
    }
  }
  return statuses;
}

std::optional<SubmittedRun> as_submitted(const Run& run) {
  return run.history().handle.transform([&](Handle handle) { return SubmittedRun{run, std::move(handle)}; });
}

std::optional<SubmittedRun> find_submitted(const Run& run, Engines& engines) {
  const bool has_launcher = run.has_launcher();
  const History history = run.history();
  if (history.handle) return SubmittedRun{run, *history.handle};
  return has_launcher || was_never_sent(history.end.value_or(Status{})) ? std::nullopt
                                                                        : look_for(run, history, engines);
}

void record_if_possible(const std::function<void()>& record) {
  try {
    record();
  } catch (const Error& error) {
    if (!is_within(error.code(), "system")) throw;
  }
}

void note_arrival(const SubmittedRun& job) {
  record_if_possible([&] { job.run.record_submitted(job.handle); });
}

void note_start(const Run& run, Time time) {
  record_if_possible([&] { run.record_started(time); });
}

bool was_never_sent(const Status& status) { return status.details["sent"] == Value(false); }

bool is_sweep(const Run& run) {
  try {
    return run.is_group && run.plan()["sweep"].boolean();
  } catch (const Error&) {
    return true;  // A list of its jobs is true of any group.
  }
}

Value report(const Run& run, const Status& status) {
  Value value = Value::map({{"schema", 1}, {"id", run.id}, {"backend", run.backend}, {"name", run.name}});
  for (const Value fields = to_value(status); const auto& entry : fields.entries()) value.set(entry);
  value.set("created", seconds_since_1970(run.created));
  value.set("folder", run.folder.empty() ? Value() : Value(run.folder.string()));
  // One job with fallbacks is wherever it has got to.
  if (status.members.size() == 1 && !is_sweep(run)) {
    for (const char* key : {"backend", "name"}) value.set(key, status.members.item(0)[key]);
  }
  return value;
}

}  // namespace sortie::runs
