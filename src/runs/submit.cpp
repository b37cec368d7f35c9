#include "runs/submit.hpp"

#include <fmt/format.h>

#include "core/base/interrupt.hpp"
#include "runs/observe.hpp"
#include "runs/on_end.hpp"
#include "runs/record/store.hpp"
#include "runs/stored_job.hpp"
#include "runs/waiting.hpp"

namespace sortie::runs {
namespace {

Error unclear(const Error& error, const Run& run) {
  return with_note(error, ErrorKind::outside, "run.unclear",
                   fmt::format("the job {} may have been submitted", run.name),
                   fmt::format("ask `sortie status {}` before you run it again", run.id));
}

/// Returns a refusal; throws when it is unclear whether the engine has the job.
std::expected<Handle, Error> send(const Run& run, Engine& engine, const Named<std::string>& secrets, int first_sending,
                                  Progress& progress) {
  for (int sending = first_sending;; ++sending) {
    try {
      auto answer = engine.submit(run.ref(), secrets);
      if (answer || sending == 1) return answer;
      // An outage or bad credentials do not prove that the earlier attempt failed, so keep asking.
      if (!is_about_the_job(answer.error())) throw Error(answer.error());
      // A second sending may be refused just because the first arrived after all.
      if (auto found = ask_for_job(run, engine)) return std::move(*found);
      return answer;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::interrupted) throw;
      progress.say(fmt::format("{}; asking whether the job arrived", error.what()));
      if (auto found = ask_for_job(run, engine)) return std::move(*found);
      if (sending == most_sendings) throw;
      pause_for(Milliseconds(250) * sending);
    }
  }
}

Status refused_with(const Error& refusal) {
  Status refused{
      .state = State::failed, .reason = refusal.what(), .ended = now(), .details = Value::map({{"sent", false}})};
  if (refusal.cause() == Cause::quota || refusal.cause() == Cause::no_room) refused.details.set("lacking", "quota");
  return refused;
}

/// Removes what was staged for a run. Returns the error if that fails.
std::optional<Error> release_unsent(const Run& run, Engine& engine, Progress& progress) {
  try {
    engine.release(run.ref(), false);
    return std::nullopt;
  } catch (const Error& error) {
    progress.say(fmt::format("could not remove what was staged: {}", error.what()));
    return error;
  }
}

void deliver(const Run& run, Engine& engine, const Named<std::string>& secrets, int first_sending, Progress& progress) {
  std::expected<Handle, Error> answer;
  try {
    answer = send(run, engine, secrets, first_sending, progress);
    if (answer) {
      const RunRef sent = note_arrival(run, *answer);
      // `stop` may have come while the engine had no job to stop.
      if (run.history().stop_requested) engine.stop(sent, StopMode::graceful);
      return;
    }
  } catch (const Error& error) {
    throw unclear(error, run);
  }
  const Error& refusal = answer.error();
  if (!run.group.empty() && refusal.cause() == Cause::no_room) return Wait{refusal.what(), now()}.save(run);
  // In a group, record the refusal as the job's end, so that the other jobs or a fallback go on.
  if (!run.group.empty() && is_about_the_job(refusal)) return end_unsent(run, refused_with(refusal), engine, progress);
  if (refusal.kind() == ErrorKind::interrupted) acknowledge_interrupt();
  // Keep the run's folder if releasing fails for now: it is the only record of the secrets that were staged.
  if (const auto failure = release_unsent(run, engine, progress); failure && !is_about_the_job(*failure)) {
    progress.say(fmt::format("`sortie clean {}` removes it later", run.group.empty() ? run.id : run.group));
    if (run.group.empty()) run.record_end(refused_with(refusal));
  } else {
    runs::remove(run);
  }
  throw Error(refusal);
}

}  // namespace

bool is_about_the_job(const Error& refusal) {
  return refusal.kind() != ErrorKind::interrupted && refusal.cause() != Cause::transient &&
         refusal.cause() != Cause::credentials;
}

void end_unsent(const Run& run, Status end, Engine& engine, Progress& progress) {
  end.ended = now();
  end.details.set("sent", false);
  release_unsent(run, engine, progress);
  run.record_end(end);
}

void send_waiting(const Run& run, Engine& engine, const Named<std::string>& secrets, Progress& progress) {
  const auto launcher = run.try_become_launcher();
  Wait{.reason = Wait::of(run).value_or(Wait{}).reason}.save(run);
  deliver(run, engine, secrets, 1, progress);
}

void discard(const Run& run, Engine& engine, Progress& progress) {
  release_unsent(run, engine, progress);
  runs::remove(run);
}

void send_again(const Run& run, Engine& engine, const Named<std::string>& secrets, Progress& progress) {
  const auto launcher = run.try_become_launcher();
  if (const auto found = ask_for_job(run, engine)) {
    note_arrival(run, *found);
  } else {
    deliver(run, engine, secrets, 2, progress);
  }
}

NewRun record(const prepare::Prepared& prepared, Engines& engines) {
  const Facts& facts = prepared.facts();
  Value plan = prepare::to_value(prepared);
  plan.set("engine", prepared.plan().engine);
  return RunBuilder(facts.run_folder)
      .finish({.folder = facts.run_folder,
               .id = facts.run_id,
               .name = prepared.plan().name,
               .backend = prepared.job().backend,
               .created = facts.now,
               .group = prepared.request.identity.group,
               .project = project_folders_of(prepared.request),
               .note = prepared.job().note.value_or("")},
              stored_job(prepared, engines), plan);
}

Run submit(const prepare::Prepared& prepared, Engines& engines) {
  const Facts& facts = prepared.facts();
  const std::string& group = prepared.request.identity.group;
  Engine& engine = engines.get(prepared.job().backend);
  Progress& progress = engines.progress();
  if (const auto limit = prepare::imposed_limit(prepared); limit && group.empty()) progress.say(*limit);
  const auto [run, launcher] = record(prepared, engines);
  try {
    store_code(prepared, run.folder, progress);
    engine.stage(run.ref(), prepared.job(), facts, prepared.plan());
    throw_if_interrupted();
    // Before the sending, so that the end is told whatever becomes of this process. A group has one for all its jobs.
    if (group.empty()) record_on_end(run.folder, prepared.job());
    start_waiter(run, engines);
    run.record_sending();
  } catch (...) {
    acknowledge_interrupt();
    discard(run, engine, progress);
    throw;
  }

  deliver(run, engine, prepared.secrets, 1, progress);
  return run;
}

}  // namespace sortie::runs
