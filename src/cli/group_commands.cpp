#include "cli/group_commands.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "api/group_plans.hpp"
#include "cli/finding_text.hpp"
#include "cli/job_commands.hpp"
#include "cli/plan_text.hpp"
#include "cli/run_text.hpp"
#include "cli/verdict_text.hpp"
#include "runs/observe.hpp"
#include "runs/record/store.hpp"
#include "runs/rerun.hpp"
#include "runs/scheduler.hpp"

namespace sortie::cli {
namespace {

using enum Parameter::Takes;

/// Gathers each job's plan as the group is checked.
class PlanView {
 public:
  explicit PlanView(const runs::JobSet& job_set, Console& console)
      : job_set_(job_set), console_(console), plans_(job_set) {}

  void add(std::size_t index, std::size_t choice, const prepare::Draft& draft) {
    hide_secrets(draft, console_);
    if (console_.json()) return plans_.add(index, choice, draft);
    plans_.add_cost(draft);
    if (choice == 0)
      rows_.push_back({std::to_string(index), draft.plan().name, varied_text(plans_.varied(index, draft))});
    if (index == 0) text_ += (choice == 0 ? "" : fmt::format("\nFallback {}:\n\n", choice)) + plan_text(draft);
  }

  Value to_value() && { return std::move(plans_).to_value(); }

  void print() const {
    if (job_set_.is_sweep) {
      console_.print_table(rows_);
      console_.print(fmt::format("\n{}. This is job 0; --json has them all.\n\n", counted(job_set_.size, "job")));
    }
    console_.print(text_);
    if (const auto worst = plans_.worst_cost()) console_.print(fmt::format("\nIn all, {:.2f} USD at worst.\n", *worst));
  }

 private:
  runs::JobSet job_set_;
  Console& console_;
  api::GroupPlans plans_;
  std::vector<Strings> rows_{{"JOB", "NAME", "VARIES"}};
  std::string text_;
};

Exit rerun(const Arguments& arguments, Console& console) {
  Engines engines(console);
  const runs::RerunOptions options{.on = arguments.one("--on"),
                                   .overrides = arguments.all("OVERRIDE"),
                                   .allow = allowed_codes(arguments),
                                   .keep_checkpoints = arguments.has("--continue"),
                                   .failed_only = arguments.has("--failed")};
  auto job_set = runs::job_set_to_rerun(runs::find(*arguments.one("RUN")), options, engines);
  if (arguments.has("--plan")) return plan_job_set(std::move(job_set), engines, console);
  return run_job_set(std::move(job_set), arguments.has("--detach"), engines, console);
}

Exit resume(const Arguments& arguments, Console& console) {
  Engines engines(console);
  Run run = runs::find(*arguments.one("RUN"));
  if (!run.group.empty()) run = runs::find(run.group);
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

Exit drive_to_the_end(const Arguments& arguments, Console& console) {
  // What it starts must not inherit the lock, or a dead launcher would seem to live.
  if (::fcntl(static_cast<int>(parse_integer(*arguments.one("LOCK")).value_or(-1)), F_SETFD, FD_CLOEXEC) != 0) {
    throw input_error("cli.usage", "`sortie run` and `sortie resume` start this command");
  }
  Engines engines(console);
  runs::Scheduler(Run::open(*arguments.one("FOLDER")), engines, {}).finish();
  return Exit::fine;
}

}  // namespace

Exit plan_group(runs::JobSet job_set, Engines& engines, Console& console) {
  PlanView view(job_set, console);
  const runs::GroupDraft group(std::move(job_set), engines, std::bind_front(&PlanView::add, &view));
  if (console.json()) return print_verdict(std::move(view).to_value(), group.findings(), console);
  const Exit exit = print_verdict({}, group.findings(), console);
  if (exit == Exit::fine) view.print();
  return exit;
}

Exit check_group(runs::JobSet job_set, bool online, Engines& engines, Console& console) {
  PlanView view(job_set, console);
  const runs::GroupDraft group(std::move(job_set), engines,
                               [&](std::size_t index, std::size_t choice, prepare::Draft& draft) {
                                 if (online) draft.check_online();
                                 view.add(index, choice, draft);
                               });
  return print_check(console.json() ? std::move(view).to_value() : Value(), group.findings(), console);
}

Exit run_group(runs::JobSet job_set, bool detach, Engines& engines, Console& console) {
  Attendance attendance{.detach = detach, .logs = !job_set.is_sweep};
  runs::GroupDraft group(std::move(job_set), engines, [&](std::size_t, std::size_t, prepare::Draft& draft) {
    hide_secrets(draft, console);
    draft.read_secrets();
    attendance.detach = attendance.detach || !draft.job().wait;
    attendance.logs = attendance.logs && draft.job().logs;
  });
  if (has_errors(group.findings())) return refuse_to_run(Value::map({{"schema", 1}}), group.findings(), console);
  print_findings(group.findings(), console);
  Run run;
  {
    const NewRun made = group.record();
    run = made.run;
    console.note_run(runs::report(run, {}));
    console.say(fmt::format("run {} is {}{}", run.id, run.name,
                            group.job_set().is_sweep ? ", of " + counted(group.job_set().size, "job") : ""));
    runs::drive(run, made.launcher, group.secrets(), engines);
  }
  return attend(run, attendance, engines, console);
}

std::vector<CommandSpec> group_commands() {
  const Parameter run{"RUN", one_required, "A run's id, the start of one, its name, or last"};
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
       "Take up what a dead launcher left: unsent jobs, a pending fallback",
       "sortie resume last",
       {run, detach},
       resume},
      {"drive", "", "", {{"FOLDER", one_required}, {"LOCK", one_required}}, drive_to_the_end},
  };
}

}  // namespace sortie::cli
