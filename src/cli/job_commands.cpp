#include "cli/job_commands.hpp"

#include <fmt/format.h>

#include "core/catalog/accounts.hpp"
#include "cli/group_commands.hpp"
#include "cli/plan_text.hpp"
#include "cli/run_text.hpp"
#include "cli/verdict_text.hpp"
#include "runs/observe.hpp"
#include "runs/submit.hpp"

namespace sortie::cli {
namespace {

using enum Parameter::Takes;

launch::Draft first_draft(const launch::Outline& outline, launch::Backends& backends, Console& console) {
  launch::Draft draft(outline.member(0).choices.front(), backends);
  hide_secrets(draft, console);
  return draft;
}

Exit check(const Arguments& arguments, Console& console) {
  launch::Backends backends(console);
  auto outline = launch::outline_of(request_from(arguments));
  if (arguments.has("--online")) backends.prices().allow(launch::Prices::Asking::always);
  if (!outline.is_plain()) return check_campaign(std::move(outline), arguments.has("--online"), backends, console);
  launch::Draft draft = first_draft(outline, backends, console);
  if (arguments.has("--online")) draft.check_online();
  return print_check(draft.to_value(), draft.findings(), console);
}

Exit plan(const Arguments& arguments, Console& console) { return plan_job(request_from(arguments), console); }

Exit run(const Arguments& arguments, Console& console) {
  return run_job(request_from(arguments), arguments.has("--detach"), console);
}

std::vector<Parameter> job_parameters(std::vector<Parameter> further) {
  further.insert_range(further.begin(),
                       std::vector<Parameter>{{"JOB", one_required, "A YAML or JSON job file, or - for standard input"},
                                              {"OVERRIDE", many, "dotted.key=value, merged over the job"},
                                              {"--on", one, "A target of the job, or a back end", "NAME"},
                                              allow_parameter()});
  return further;
}

}  // namespace

Parameter allow_parameter() { return {"--allow", many, "Treat this error, or its whole group, as a warning", "CODE"}; }

Strings allowed_codes(const Arguments& arguments) {
  Strings all;
  for (const auto& codes : arguments.all("--allow")) all.append_range(split(codes, ','));
  return all;
}

launch::Request request_from(const Arguments& arguments) {
  launch::Request request{.origin = job::read_origin(*arguments.one("JOB")), .account = arguments.one("--account")};
  request.origin.on = arguments.one("--on");
  request.origin.overrides = arguments.all("OVERRIDE");
  request.allow = allowed_codes(arguments);
  if (request.account && !catalog::is_account(*request.account)) {
    throw input_error("cli.usage", "--account " + *request.account + " is not an AWS account", "give its 12 digits");
  }
  return request;
}

launch::Draft make_draft(const launch::Request& request, launch::Backends& backends, Console& console) {
  return first_draft(launch::outline_of(request), backends, console);
}

Exit plan_job(const launch::Request& request, Console& console) {
  launch::Backends backends(console);
  return plan_outline(launch::outline_of(request), backends, console);
}

Exit plan_outline(launch::Outline outline, launch::Backends& backends, Console& console) {
  if (!outline.is_plain()) return plan_campaign(std::move(outline), backends, console);
  const launch::Draft draft = first_draft(outline, backends, console);
  const Exit exit = print_verdict(console.json() ? draft.to_value() : Value(), draft.findings(), console);
  if (exit == Exit::fine && !console.json()) console.print(plan_text(draft));
  return exit;
}

Exit run_job(const launch::Request& request, bool detach, Console& console) {
  launch::Backends backends(console);
  return run_outline(launch::outline_of(request), detach, backends, console);
}

Exit run_outline(launch::Outline outline, bool detach, launch::Backends& backends, Console& console) {
  backends.prices().allow(launch::Prices::Asking::for_a_cap);
  if (!outline.is_plain()) return run_campaign(std::move(outline), detach, backends, console);
  launch::Draft draft = first_draft(outline, backends, console);
  const auto secrets = launch::make_ready(draft);
  if (has_errors(draft.findings())) return refuse_to_run(draft.to_value(), draft.findings(), console);
  print_findings(draft.findings(), console);
  const Run started = launch::submit(draft, secrets, console);
  console.note_run(launch::report(started, {}));
  console.say(fmt::format("run {} is {} on {}", started.id, started.name, started.backend));

  return attend(started, {.detach = detach || !draft.job().wait, .logs = draft.job().logs}, backends, console);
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
