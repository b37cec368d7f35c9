#include "launch/observe.hpp"

#include <map>
#include <variant>

namespace sortie::launch {
namespace {

/// The status, when the run's own folder tells it; else how to ask the engine.
std::variant<Status, SubmittedRun> consult_record(const Run& run, Backends& backends) {
  // In this order: a launcher records the submission before it lets go of its lock.
  const bool has_launcher = run.has_launcher();
  History history = run.history();
  if (history.end) return std::move(*history.end);
  if (!history.handle && has_launcher) return Status{.state = State::submitting};
  if (!history.handle && history.sending) {
    history.handle = backends.get(run.backend).find(run);
    if (history.handle) run.record_submitted(*history.handle);
  }
  if (history.handle) return SubmittedRun{run, std::move(*history.handle)};
  // Not recorded as its end, in case a request is still on its way.
  return Status{.state = State::failed,
                .reason = "its launcher died before the engine had the job, so it never started"};
}

void remember(const Run& run, const Status& status) {
  if (!has_ended(status.state)) return;
  try {
    run.record_end(status);
  } catch (const Error& error) {
    // A full or read-only disk must not hide the answer; the engine is simply asked again next time.
    if (!is_within(error.code(), "system")) throw;
  }
}

Status unknown_because(const Error& error) {
  if (error.kind() == ErrorKind::interrupted) throw Error(error);
  return {.reason = error.what()};
}

}  // namespace

Status observe(const Run& run, Backends& backends) {
  auto known = consult_record(run, backends);
  if (auto* status = std::get_if<Status>(&known)) return std::move(*status);
  Status status = backends.tracker_of(run).status({&std::get<SubmittedRun>(known), 1}).at(0);
  remember(run, status);
  return status;
}

std::vector<Status> observe_all(std::span<const Run> runs, Backends& backends) {
  struct Question {
    std::vector<SubmittedRun> jobs;
    std::vector<std::size_t> places;
  };
  std::map<Tracker*, Question> questions;
  std::vector<Status> statuses(runs.size());
  for (std::size_t place = 0; place < runs.size(); ++place) {
    try {
      auto known = consult_record(runs[place], backends);
      if (auto* status = std::get_if<Status>(&known)) {
        statuses[place] = std::move(*status);
      } else {
        Question& question = questions[&backends.tracker_of(runs[place])];
        question.jobs.push_back(std::get<SubmittedRun>(std::move(known)));
        question.places.push_back(place);
      }
    } catch (const Error& error) {
      statuses[place] = unknown_because(error);
    }
  }
  for (const auto& [tracker, question] : questions) {
    std::vector<Status> answers;
    try {
      answers = tracker->status(question.jobs);
    } catch (const Error& error) {
      answers.assign(question.jobs.size(), unknown_because(error));
    }
    for (std::size_t index = 0; index < question.jobs.size(); ++index) {
      remember(question.jobs[index].run, answers.at(index));
      statuses[question.places[index]] = std::move(answers[index]);
    }
  }
  return statuses;
}

std::optional<SubmittedRun> as_submitted(const Run& run) {
  return run.history().handle.transform([&](Handle handle) { return SubmittedRun{run, std::move(handle)}; });
}

bool is_sweep(const Run& run) { return run.is_campaign && run.plan()["sweep"].boolean(); }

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

}  // namespace sortie::launch
