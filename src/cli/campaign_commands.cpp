#include "cli/campaign_commands.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "cli/finding_text.hpp"
#include "cli/job_commands.hpp"
#include "cli/plan_text.hpp"
#include "cli/run_text.hpp"
#include "cli/verdict_text.hpp"
#include "launch/driver.hpp"
#include "launch/observe.hpp"
#include "launch/rerun.hpp"
#include "runs/store.hpp"

namespace sortie::cli {
namespace {

using enum Parameter::Takes;

/// Gathers each job's plan as the campaign is checked.
class PlanView {
 public:
  explicit PlanView(const launch::Outline& outline, Console& console) : outline_(outline), console_(console) {}

  void add(std::size_t index, std::size_t choice, const launch::Draft& draft) {
    hide_secrets(draft, console_);
    worst_cost_ = worst_cost_ && draft.cost() ? std::optional(*worst_cost_ + draft.cost()->worst) : std::nullopt;
    Value varied = outline_.member(index).varied;
    draft.expansion().conceal(varied);
    if (!console_.json()) {
      if (choice == 0) rows_.push_back({std::to_string(index), draft.plan().name, varied_text(varied)});
      if (index == 0) text_ += (choice == 0 ? "" : fmt::format("\nFallback {}:\n\n", choice)) + plan_text(draft);
      return;
    }
    Value plan = draft.to_value();
    plan.set("findings", findings_value(draft.findings()));
    if (choice > 0) {
      plans_.mutable_items().back().slot("fallbacks").push(std::move(plan));
      return;
    }
    if (outline_.is_sweep) plan.set("varied", std::move(varied));
    plans_.push(std::move(plan));
  }

  Value to_value() && {
    Value whole = outline_.is_sweep ? Value::map({{"schema", 1}, {"plans", std::move(plans_)}}) : plans_.item(0);
    if (worst_cost_) whole.slot("estimate").set("max_cost", *worst_cost_);
    return whole;
  }

  void print() const {
    if (outline_.is_sweep) {
      console_.print_table(rows_);
      console_.print(fmt::format("\n{}. This is job 0; --json has them all.\n\n", counted(outline_.size, "job")));
    }
    console_.print(text_);
    if (worst_cost_) console_.print(fmt::format("\nIn all, {:.2f} USD at worst.\n", *worst_cost_));
  }

 private:
  launch::Outline outline_;
  Console& console_;
  Value plans_;
  std::vector<Strings> rows_{{"JOB", "NAME", "VARIES"}};
  std::string text_;
  std::optional<double> worst_cost_ = 0;  ///< empty once any job has no price
};

/// Sends what is due, and leaves the rest to a process in the background.
void drive(const Run& run, const FileLock& launcher, const Named<std::string>& secrets, launch::Backends& backends) {
  try {
    if (launch::Driver(run, backends, secrets).advance()) launch::drive_in_background(run, launcher, secrets);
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
    drive(run, *launcher, {}, backends);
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
    drive(run, made.launcher, campaign.secrets(), backends);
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
        {"--allow", many, "Treat this error, or its whole group, as a warning", "CODE"},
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
