#include <fcntl.h>
#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/job_commands.hpp"
#include "cli/run_text.hpp"
#include "runs/measure.hpp"
#include "runs/observe.hpp"
#include "runs/on_end.hpp"
#include "runs/record/store.hpp"
#include "runs/rerun.hpp"
#include "runs/scheduler.hpp"

namespace sortie::cli {
namespace {

using enum Parameter::Takes;

Exit rerun(const Arguments& arguments, Console& console) {
  Engines engines(console);
  const runs::RerunOptions options{.on = arguments.one("--on"),
                                   .overrides = arguments.all("OVERRIDE"),
                                   .allow = allowed_codes(arguments),
                                   .keep_checkpoints = arguments.has("--continue"),
                                   .failed_only = arguments.has("--failed")};
  const auto jobs = runs::job_set_to_rerun(runs::find_or_rank(*arguments.one("RUN"), engines), options, engines);
  if (arguments.has("--plan")) return plan_jobs(jobs, engines, console);
  return run_jobs(jobs, arguments.has("--detach"), engines, console);
}

Exit resume(const Arguments& arguments, Console& console) {
  Engines engines(console);
  Run run = runs::find(*arguments.one("RUN"));
  if (!run.group.empty()) run = runs::find(run.group);
  if (runs::start_waiter(run, engines)) console.say("on_end has a waiter again");
  if (!run.is_group) {
    console.say(
        fmt::format("this is a single job, so nothing is left to send; `sortie rerun {}` starts it anew", run.id));
  } else if (const auto launcher = run.try_become_launcher()) {
    runs::drive(run, *launcher, {}, engines);
  } else {
    console.say("its launcher is still at work");
  }
  return attend(run, {.detach = arguments.has("--detach"), .logs = !runs::is_sweep(run)}, engines, console);
}

/// What a process in the background starts must not inherit its lock, or it would seem to live after its death.
void keep_lock_to_ourselves(const Arguments& arguments) {
  if (::fcntl(static_cast<int>(parse_integer(*arguments.one("LOCK")).value_or(-1)), F_SETFD, FD_CLOEXEC) != 0) {
    throw input_error("cli.usage", "`sortie run` and `sortie resume` start this command");
  }
}

Exit await_for_on_end(const Arguments& arguments, Console& console) {
  keep_lock_to_ourselves(arguments);
  Engines engines(console);
  runs::wait_and_run_on_end(Run::open(*arguments.one("FOLDER")), engines);
  return Exit::fine;
}

Exit drive_to_the_end(const Arguments& arguments, Console& console) {
  keep_lock_to_ourselves(arguments);
  Engines engines(console);
  runs::Scheduler(Run::open(*arguments.one("FOLDER")), engines, {}).finish();
  return Exit::fine;
}

}  // namespace

std::vector<CommandSpec> group_commands() {
  const Parameter run = run_parameter();
  const Parameter detach{"--detach", nothing, "Return once what is due is submitted", "", "-d"};
  return {
      {"rerun",
       "Start a run's stored job and code again, under a new name",
       "sortie rerun last hyperparameters.epochs=40 --continue",
       {run,
        {"OVERRIDE", many, "dotted.key=value, merged over the stored job"},
        {"--on", one, "Another target of the job, or a back end", "NAME"},
        {"--continue", nothing, "Go on from the run's checkpoints"},
        {"--failed", nothing, "Only the jobs that failed or were stopped"},
        {"--plan", nothing, "Only show what would be submitted"},
        allow_parameter(),
        detach},
       rerun},
      {"resume",
       "Take up what a dead launcher left: unsent jobs, a pending fallback, on_end",
       "sortie resume last",
       {run, detach},
       resume},
      {"drive", "", "", {{"FOLDER", one_required}, {"LOCK", one_required}}, drive_to_the_end},
      {"await", "", "", {{"FOLDER", one_required}, {"LOCK", one_required}}, await_for_on_end},
  };
}

}  // namespace sortie::cli
