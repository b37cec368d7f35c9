#include "cli/job_commands.hpp"

#include <fmt/format.h>

#include "check/exposed_secrets.hpp"
#include "cli/finding_text.hpp"
#include "cli/plan_text.hpp"
#include "cli/run_text.hpp"
#include "launch/observe.hpp"
#include "launch/submit.hpp"

namespace sortie::cli {
namespace {

using enum Parameter::Takes;

void print_findings(const launch::Draft& draft, Console& console) {
  if (!draft.findings().empty()) console.print(findings_text(draft.findings()) + "\n", Stream::err);
}

/// Prints the draft as `plan` and `check` both do, but for their closing words.
Exit print_verdict(const launch::Draft& draft, Console& console) {
  if (console.json()) {
    Value plan = draft.to_value();
    plan.set("findings", findings_value(draft.findings()));
    console.print_json(plan);
  } else {
    print_findings(draft, console);
  }
  if (!has_errors(draft.findings())) return Exit::fine;
  if (!console.json()) console.print(findings_tally(draft.findings()) + ".\n", Stream::err);
  return Exit::bad_input;
}

Exit check(const Arguments& arguments, Console& console) {
  launch::Backends backends(console);
  launch::Draft draft = make_draft(request_from(arguments), backends, console);
  if (arguments.has("--online")) draft.check_online();
  const Exit exit = print_verdict(draft, console);
  const auto tally = findings_tally(draft.findings());
  if (exit == Exit::fine && !console.json())
    console.print(fmt::format("No errors{}.\n", tally.empty() ? "" : ", " + tally));
  return exit;
}

Exit plan(const Arguments& arguments, Console& console) { return plan_job(request_from(arguments), console); }

Exit run(const Arguments& arguments, Console& console) {
  return run_job(request_from(arguments), arguments.has("--detach"), console);
}

std::vector<Parameter> job_parameters(std::vector<Parameter> further) {
  further.insert_range(
      further.begin(),
      std::vector<Parameter>{{"JOB", one_required, "A YAML or JSON job file, or - for standard input"},
                             {"OVERRIDE", many, "dotted.key=value, merged over the job"},
                             {"--on", one, "A target of the job, or a back end", "NAME"},
                             {"--allow", many, "Treat this error, or its whole group, as a warning", "CODE"}});
  return further;
}

}  // namespace

launch::Request request_from(const Arguments& arguments) {
  launch::Request request{.origin = job::read_origin(*arguments.one("JOB")), .account = arguments.one("--account")};
  request.origin.on = arguments.one("--on");
  request.origin.overrides = arguments.all("OVERRIDE");
  for (const auto& codes : arguments.all("--allow")) request.allow.append_range(split(codes, ','));
  constexpr std::size_t account_digits = 12;
  if (request.account && (request.account->size() != account_digits ||
                          request.account->find_first_not_of("0123456789") != std::string::npos)) {
    throw input_error("cli.usage", "--account " + *request.account + " is not an AWS account", "give its 12 digits");
  }
  return request;
}

launch::Draft make_draft(const launch::Request& request, launch::Backends& backends, Console& console) {
  launch::Draft draft(request, backends);
  for (auto& [key, secret] : check::exposed_secrets(draft.job().document)) console.hide(std::move(secret));
  return draft;
}

Exit plan_job(const launch::Request& request, Console& console) {
  launch::Backends backends(console);
  const launch::Draft draft = make_draft(request, backends, console);
  const Exit exit = print_verdict(draft, console);
  if (exit == Exit::fine && !console.json()) console.print(plan_text(draft));
  return exit;
}

Exit run_job(const launch::Request& request, bool detach, Console& console) {
  launch::Backends backends(console);
  launch::Draft draft = make_draft(request, backends, console);
  const auto secrets = launch::make_ready(draft);
  if (has_errors(draft.findings())) {
    if (console.json()) return print_verdict(draft, console);
    print_findings(draft, console);
    console.print(findings_tally(draft.findings()) + ". Nothing was uploaded or submitted.\n", Stream::err);
    return Exit::bad_input;
  }
  print_findings(draft, console);
  const Run started = launch::submit(draft, secrets, console);
  console.note_run(launch::report(started, {}));
  console.say(fmt::format("run {} is {} on {}", started.id, started.name, started.backend));

  if (detach || !draft.job().wait) {
    console.say(
        fmt::format("follow it with `sortie logs --follow {0}`, or stop it with `sortie stop {0}`", started.id));
    // The job is in, so a failure to ask after it must not look like a failure to submit it.
    if (console.json()) {
      console.print_json(launch::report(started, launch::observe_all({&started, 1}, backends).front()));
    } else {
      console.print(started.id + "\n");
    }
    return Exit::fine;
  }
  RunView view(started, console, draft.job().logs);
  launch::Follower follower(started, backends, view.watcher());
  const Status status = follower.follow_own();
  view.finish();
  print_end(started, status, console);
  if (status.state == State::succeeded)
    console.say(fmt::format("get its results with `sortie fetch {} DIR`", started.id));
  return follower.interrupted() ? Exit::interrupted : exit_for(status);
}

std::vector<CommandSpec> job_commands() {
  const Parameter account{"--account", one, "The AWS account to show in place of a placeholder", "ID"};
  return {
      {"run", "Check a job, submit it and follow its logs", "sortie run job.yaml hyperparameters.lr=3e-4 --on local",
       job_parameters({{"--detach", nothing, "Return once the job is submitted, and print the run's id", "", "-d"}}),
       run},
      {"plan", "Show what run would submit; offline", "sortie plan job.yaml instance_count=4",
       job_parameters({account}), plan},
      {"check", "Find a job's mistakes", "sortie check job.yaml --online",
       job_parameters({account, {"--online", nothing, "Also ask the engine whether it would take the job"}}), check},
  };
}

}  // namespace sortie::cli
