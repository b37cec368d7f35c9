#include "cli/group_commands.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "cli/finding_text.hpp"
#include "cli/job_commands.hpp"
#include "cli/plan_text.hpp"
#include "cli/run_text.hpp"
#include "cli/verdict_text.hpp"
#include "api/group_plans.hpp"
#include "runs/scheduler.hpp"
#include "runs/observe.hpp"
#include "runs/rerun.hpp"
#include "runs/record/store.hpp"

namespace sortie::cli {
namespace {

using enum Parameter::Takes;

/// Gathers each job's plan as the campaign is checked.
class PlanView {
 public:
  explicit PlanView(const launch::Outline& outline, Console& console)
      : outline_(outline), console_(console), plans_(outline) {}

  void add(std::size_t index, std::size_t choice, const launch::Draft& draft) {
    hide_secrets(draft, console_);
    if (console_.json()) return plans_.add(index, choice, draft);
    plans_.add_cost(draft);
    if (choice == 0)
      rows_.push_back({std::to_string(index), draft.plan().name, varied_text(plans_.varied(index, draft))});
    if (index == 0) text_ += (choice == 0 ? "" : fmt::format("\nFallback {}:\n\n", choice)) + plan_text(draft);
  }

  Value to_value() && { return std::move(plans_).to_value(); }

  void print() const {
    if (outline_.is_sweep) {
      console_.print_table(rows_);
      console_.print(fmt::format("\n{}. This is job 0; --json has them all.\n\n", counted(outline_.size, "job")));
    }
    console_.print(text_);
    if (const auto worst = plans_.worst_cost()) console_.print(fmt::format("\nIn all, {:.2f} USD at worst.\n", *worst));
  }

 private:
  launch::Outline outline_;
  Console& console_;
  launch::CampaignPlans plans_;
  std::vector<Strings> rows_{{"JOB", "NAME", "VARIES"}};
  std::string text_;
};

Exit rerun(const Arguments& arguments, Console& console) {
  launch::Backends backends(console);
  const launch::RerunOptions options{.on = arguments.one("--on"),
                                     .overrides = arguments.all("OVERRIDE"),
                                     .allow = allowed_codes(arguments),
                                     .keep_checkpoints = arguments.has("--continue"),
                                     .failed_only = arguments.has("--failed")};
  auto outline = launch::outline_to_rerun(runs::find(*arguments.one("RUN")), options, backends);
  if (arguments.has("--plan")) return plan_outline(std::move(outline), backends, console);
  return run_outline(std::move(outline), arguments.has("--detach"), backends, console);
}

Exit resume(const Arguments& arguments, Console& console) {
  launch::Backends backends(console);
  Run run = runs::find(*arguments.one("RUN"));
  if (!run.campaign.empty()) run = runs::find(run.campaign);
  if (!run.is_campaign) {
    console.say(
        fmt::format("this is a single job, so nothing is left to send; `sortie rerun {}` starts it anew", run.id));
  } else if (const auto launcher = run.try_become_launcher()) {
    launch::drive(run, *launcher, {}, backends);
  } else {
    console.say("its launcher is still at work");
  }
  return attend(run, {.detach = arguments.has("--detach"), .logs = !launch::is_sweep(run)}, backends, console);
}

Exit drive_to_the_end(const Arguments& arguments, Console& console) {
  // What it starts must not inherit the lock, or a dead launcher would seem to live.
  if (::fcntl(static_cast<int>(parse_integer(*arguments.one("LOCK")).value_or(-1)), F_SETFD, FD_CLOEXEC) != 0) {
    throw input_error("cli.usage", "`sortie run` and `sortie resume` start this command");
  }
  launch::Backends backends(console);
  launch::Driver(Run::open(*arguments.one("FOLDER")), backends, {}).finish();
  return Exit::fine;
}

}  // namespace

Exit plan_campaign(launch::Outline outline, launch::Backends& backends, Console& console) {
  PlanView view(outline, console);
  const launch::CampaignDraft campaign(std::move(outline), backends, std::bind_front(&PlanView::add, &view));
  if (console.json()) return print_verdict(std::move(view).to_value(), campaign.findings(), console);
  const Exit exit = print_verdict({}, campaign.findings(), console);
  if (exit == Exit::fine) view.print();
  return exit;
}

Exit check_campaign(launch::Outline outline, bool online, launch::Backends& backends, Console& console) {
  PlanView view(outline, console);
  const launch::CampaignDraft campaign(std::move(outline), backends,
                                       [&](std::size_t index, std::size_t choice, launch::Draft& draft) {
                                         if (online) draft.check_online();
                                         view.add(index, choice, draft);
                                       });
  return print_check(console.json() ? std::move(view).to_value() : Value(), campaign.findings(), console);
}

Exit run_campaign(launch::Outline outline, bool detach, launch::Backends& backends, Console& console) {
  Attendance attendance{.detach = detach, .logs = !outline.is_sweep};
  launch::CampaignDraft campaign(std::move(outline), backends, [&](std::size_t, std::size_t, launch::Draft& draft) {
    hide_secrets(draft, console);
    draft.read_secrets();
    attendance.detach = attendance.detach || !draft.job().wait;
    attendance.logs = attendance.logs && draft.job().logs;
  });
  if (has_errors(campaign.findings())) return refuse_to_run(Value::map({{"schema", 1}}), campaign.findings(), console);
  print_findings(campaign.findings(), console);
  Run run;
  {
    const NewRun made = campaign.record();
    run = made.run;
    console.note_run(launch::report(run, {}));
    console.say(fmt::format("run {} is {}{}", run.id, run.name,
                            campaign.outline().is_sweep ? ", of " + counted(campaign.outline().size, "job") : ""));
    launch::drive(run, made.launcher, campaign.secrets(), backends);
  }
  return attend(run, attendance, backends, console);
}

std::vector<CommandSpec> campaign_commands() {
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
