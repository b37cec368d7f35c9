#include "cli/job_commands.hpp"

#include <fmt/format.h>

#include "api/jobs.hpp"
#include "cli/commands.hpp"
#include "cli/finding_text.hpp"
#include "cli/parse.hpp"
#include "cli/run_text.hpp"
#include "core/catalog/regions.hpp"
#include "job/one_off.hpp"
#include "runs/observe.hpp"

namespace sortie::cli {
namespace {

using enum Parameter::Takes;

/// Under `--json`, the findings go with the plan. In text, `after_errors` ends the line that counts the errors.
Exit print_outcome(const api::Outcome& outcome, Console& console, std::string_view after_errors = ".\n") {
  const Findings& findings = outcome.findings;
  if (console.json()) {
    console.print_json(api::with_findings(outcome.plan, findings));
  } else {
    print_findings(findings, console);
    if (has_errors(findings)) console.print(findings_tally(findings).append(after_errors), Stream::err);
  }
  return has_errors(findings) ? Exit::bad_input : Exit::fine;
}

Exit check(const Arguments& arguments, Console& console) {
  Engines engines(console);
  const auto outcome =
      api::check(runs::job_set_of(request_from(arguments)),
                 {.online = arguments.has("--online"), .with_plan = console.json()}, console.mask(), engines);
  const Exit exit = print_outcome(outcome, console);
  const auto tally = findings_tally(outcome.findings);
  if (exit == Exit::fine && !console.json())
    console.print(tally.empty() ? "No errors.\n" : "No errors, " + tally + ".\n");
  return exit;
}

Exit plan(const Arguments& arguments, Console& console) {
  Engines engines(console);
  return plan_jobs(runs::job_set_of(request_from(arguments)), engines, console);
}

Exit run(const Arguments& arguments, Console& console) {
  Engines engines(console);
  return run_jobs(runs::job_set_of(request_from(arguments)), arguments.has("--detach"), engines, console);
}

std::vector<Parameter> job_parameters(const std::vector<Parameter>& further) {
  std::vector<Parameter> all{{"JOB", one, "A YAML or JSON job file, - for standard input, or a script"},
                             {"OVERRIDE", many, "dotted.key=value, merged over the job"},
                             {"--on", one, "A target of the job, or a back end", "NAME"},
                             allow_parameter()};
  all.append_range(further);
  all.push_back({trailing_words, many, "Further arguments for JOB; without one, the command to run in this folder"});
  return all;
}

}  // namespace

Parameter allow_parameter() { return {"--allow", many, "Treat this error, or its whole group, as a warning", "CODE"}; }

Strings allowed_codes(const Arguments& arguments) {
  Strings all;
  for (const auto& codes : arguments.all("--allow")) all.append_range(split(codes, ','));
  return all;
}

prepare::Request request_from(const Arguments& arguments) {
  Strings leading = arguments.all("JOB");
  leading.append_range(arguments.all("OVERRIDE"));
  prepare::Request request{.origin = job::origin_of(std::move(leading), arguments.all(trailing_words)),
                           .account = arguments.one("--account")};
  request.origin.on = arguments.one("--on");
  request.allow = allowed_codes(arguments);
  if (request.account && !catalog::is_account(*request.account)) {
    throw input_error("cli.usage", "--account " + *request.account + " is not an AWS account", "give its 12 digits");
  }
  return request;
}

void print_findings(const Findings& findings, Console& console) {
  if (!findings.empty()) console.print(findings_text(findings) + "\n", Stream::err);
}

Exit plan_jobs(const runs::JobSet& jobs, Engines& engines, Console& console) {
  if (console.json()) return print_outcome(api::plan(jobs, console.mask(), engines), console);
  std::vector<Strings> rows{{"JOB", "NAME", "VARIES"}};
  std::string first_job;
  const auto describe = [&](std::size_t index, std::size_t alternative, const prepare::Prepared& prepared) {
    if (jobs.is_sweep && alternative == 0) {
      const Value varied = prepare::without_removed_secrets(jobs.member(index).varied, prepared);
      rows.push_back({std::to_string(index), prepared.plan().name, varied_text(varied)});
    }
    if (index == 0)
      first_job += (alternative == 0 ? "" : fmt::format("\nFallback {}:\n\n", alternative)) + plan_text(prepared);
  };
  const auto outcome = api::check(jobs, {.on_job = describe}, console.mask(), engines);
  if (const Exit exit = print_outcome(outcome, console); exit != Exit::fine) return exit;
  if (jobs.is_sweep) {
    console.print_table(rows);
    console.print(fmt::format("\n{}. This is job 0; --json has them all.\n\n", counted(jobs.size, "job")));
  }
  console.print(first_job);
  for (const Value& array : outcome.plan["arrays"].items()) {
    console.print(fmt::format("\n{} go as one array, which the site's limits may split:\n\n{}",
                              counted(array["jobs"].size(), "job"), array["script"].text()));
  }
  if (outcome.total_cost) console.print(fmt::format("\nIn all, {:.2f} USD at worst.\n", *outcome.total_cost));
  return Exit::fine;
}

Exit run_jobs(const runs::JobSet& jobs, bool detach, Engines& engines, Console& console) {
  const auto announce = [&](const Run& run) {
    console.note_run(runs::report(run, {}));
    const std::string size = jobs.is_sweep ? ", of " + counted(jobs.size, "job") : "";
    console.say(fmt::format("run {} is {}{}", run.id, run.name, run.is_group ? size : " on " + run.backend));
  };
  const api::RunEvents events{.on_accepted = [&](const Findings& findings) { print_findings(findings, console); },
                              .on_recorded = announce};
  const auto started = api::run(jobs, events, console.mask(), engines);
  if (!started) return print_outcome(started.error(), console, ". Nothing was uploaded or submitted.\n");
  return attend(started->run, {.detach = detach || !started->wait, .logs = started->logs}, engines, console);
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
