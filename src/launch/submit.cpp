#include "launch/submit.hpp"

#include <fmt/format.h>

#include "base/interrupt.hpp"
#include "runs/store.hpp"

namespace sortie::launch {
namespace {

constexpr int most_sendings = 4;

/// For a run that the engine certainly does not have.
void discard(const Run& run, Backend& backend, Progress& progress) {
  try {
    backend.release(run, false);
  } catch (const Error& error) {
    progress.say(fmt::format("could not remove what was staged: {}", error.what()));
  }
  runs::remove(run);
}

Error unclear(const Error& cause, const Run& run) {
  Findings findings = cause.findings();
  findings.push_back({.severity = Severity::note,
                      .code = "run.unclear",
                      .message = fmt::format("the job {} may have been submitted", run.name),
                      .hint = fmt::format("ask `sortie status {}` before you run it again", run.id)});
  return {cause.kind() == ErrorKind::interrupted ? ErrorKind::interrupted : ErrorKind::outside, std::move(findings)};
}

/// Returns a refusal; throws when it is unclear whether the engine has the job.
std::expected<Handle, Error> send(const Run& run, Backend& backend, const Named<std::string>& secrets,
                                  Progress& progress) {
  for (int sending = 1;; ++sending) {
    try {
      auto answer = backend.submit(run, secrets);
      // A second sending may be refused just because the first arrived after all.
      if (auto found = answer || sending == 1 ? std::nullopt : backend.find(run)) return std::move(*found);
      return answer;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::interrupted) throw;
      progress.say(fmt::format("{}; asking whether the job arrived", error.what()));
      if (auto found = backend.find(run)) return std::move(*found);
      if (sending == most_sendings) throw;
      pause_for(Milliseconds(250) * sending);
    }
  }
}

}  // namespace

Named<std::string> make_ready(Draft& draft) {
  auto secrets = draft.read_secrets();
  if (!has_errors(draft.findings())) draft.reach_engine();
  if (!has_errors(draft.findings())) draft.make_image();
  return secrets;
}

Run submit(const Draft& draft, const Named<std::string>& secrets, Progress& progress) {
  const Facts& facts = draft.facts();
  Backend& backend = draft.backend();
  Value plan = draft.to_value();
  plan.set("engine", draft.plan().engine);
  const auto [run, launcher] = RunBuilder(facts.run_folder)
                                   .finish({.folder = facts.run_folder,
                                            .id = facts.run_id,
                                            .name = draft.plan().name,
                                            .backend = draft.job().backend,
                                            .created = facts.now},
                                           draft.stored_job(), plan);
  try {
    backend.stage(run, draft.job(), facts, draft.plan());
    throw_if_interrupted();
    run.record_sending();
  } catch (...) {
    acknowledge_interrupt();
    discard(run, backend, progress);
    throw;
  }

  std::expected<Handle, Error> answer;
  try {
    answer = send(run, backend, secrets, progress);
    if (answer) run.record_submitted(*answer);
  } catch (const Error& error) {
    throw unclear(error, run);
  }
  if (!answer) {
    discard(run, backend, progress);
    throw Error(answer.error());
  }
  // `stop` came while there was nothing to stop.
  if (run.history().stop_requested) backend.stop({run, *answer}, StopMode::graceful);
  return run;
}

}  // namespace sortie::launch
