#include "cli/job_commands.hpp"

#include <fmt/format.h>

#include "cli/group_commands.hpp"
#include "cli/plan_text.hpp"
#include "cli/run_text.hpp"
#include "cli/verdict_text.hpp"
#include "core/catalog/regions.hpp"
#include "runs/observe.hpp"
#include "runs/submit.hpp"

namespace sortie::cli {
namespace {

using enum Parameter::Takes;

prepare::Draft first_draft(const runs::JobSet& job_set, Engines& engines, Console& console) {
  prepare::Draft draft(job_set.member(0).choices.front(), engines);
  hide_secrets(draft, console);
  return draft;
}

Exit check(const Arguments& arguments, Console& console) {
  Engines engines(console);
  auto job_set = runs::job_set_of(request_from(arguments));
  if (arguments.has("--online")) engines.prices().allow(aws::Prices::Asking::always);
  if (!job_set.is_plain()) return check_group(std::move(job_set), arguments.has("--online"), engines, console);
  prepare::Draft draft = first_draft(job_set, engines, console);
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

prepare::Request request_from(const Arguments& arguments) {
  prepare::Request request{.origin = job::read_origin(*arguments.one("JOB")), .account = arguments.one("--account")};
  request.origin.on = arguments.one("--on");
  request.origin.overrides = arguments.all("OVERRIDE");
  request.allow = allowed_codes(arguments);
  if (request.account && !catalog::is_account(*request.account)) {
    throw input_error("cli.usage", "--account " + *request.account + " is not an AWS account", "give its 12 digits");
  }
  return request;
}

prepare::Draft make_draft(const prepare::Request& request, Engines& engines, Console& console) {
  return first_draft(runs::job_set_of(request), engines, console);
}

Exit plan_job(const prepare::Request& request, Console& console) {
  Engines engines(console);
  return plan_job_set(runs::job_set_of(request), engines, console);
}

Exit plan_job_set(runs::JobSet job_set, Engines& engines, Console& console) {
  if (!job_set.is_plain()) return plan_group(std::move(job_set), engines, console);
  const prepare::Draft draft = first_draft(job_set, engines, console);
  const Exit exit = print_verdict(console.json() ? draft.to_value() : Value(), draft.findings(), console);
  if (exit == Exit::fine && !console.json()) console.print(plan_text(draft));
  return exit;
}

Exit run_job(const prepare::Request& request, bool detach, Console& console) {
  Engines engines(console);
  return run_job_set(runs::job_set_of(request), detach, engines, console);
}

Exit run_job_set(runs::JobSet job_set, bool detach, Engines& engines, Console& console) {
  engines.prices().allow(aws::Prices::Asking::for_a_cap);
  if (!job_set.is_plain()) return run_group(std::move(job_set), detach, engines, console);
  prepare::Draft draft = first_draft(job_set, engines, console);
  const auto secrets = runs::make_ready(draft);
  if (has_errors(draft.findings())) return refuse_to_run(draft.to_value(), draft.findings(), console);
  print_findings(draft.findings(), console);
  const Run started = runs::submit(draft, secrets, console);
  console.note_run(runs::report(started, {}));
  console.say(fmt::format("run {} is {} on {}", started.id, started.name, started.backend));

  return attend(started, {.detach = detach || !draft.job().wait, .logs = draft.job().logs}, engines, console);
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
