#include <cstdlib>

#include "cli/commands.hpp"
#include "cli/job_commands.hpp"
#include "compat/hyperpod/translation.hpp"
#include "core/base/error.hpp"
#include "core/config/yaml_writer.hpp"

namespace sortie::cli {
namespace {

using enum Parameter::Takes;

Exit print_job(const Value& job, Console& console) {
  if (console.json()) {
    console.print_json(job);
  } else {
    console.print(config::to_yaml(job, config::Interpolations::keep));
  }
  return Exit::fine;
}

Exit launch_as_hyperpod(const Arguments& arguments, Console& console) {
  if (arguments.has("--plan") && arguments.has("--export"))
    throw input_error("cli.usage", "--plan and --export each print something else", "give one of them");
  const hyperpod::Invocation invocation{arguments.one("--config-path"), arguments.one("--config-name"),
                                        arguments.all("OVERRIDE")};
  for (auto& token : hyperpod::tokens_in(invocation)) console.hide(std::move(token));

  const hyperpod::Composition composition = hyperpod::compose(invocation, console);
  for (auto& token : hyperpod::tokens_in(composition)) console.hide(std::move(token));
  hyperpod::Translation translation = hyperpod::translate(composition, allowed_codes(arguments));
  for (const auto& [name, value] : translation.secrets) console.hide(value);
  if (arguments.has("--export")) {
    print_findings(translation.findings, console);
    return print_job(hyperpod::exported(translation), console);
  }

  prepare::Request request{.origin = {.file = std::move(translation.job)}, .findings = translation.findings};
  Engines engines(console);
  if (arguments.has("--plan") || translation.is_dry_run) return plan_jobs(runs::job_set_of(request), engines, console);
  if (translation.needs_callers_role)
    request.origin.file.set("role", hyperpod::callers_role(request.origin.file, console));
  // A job reads its secrets from the environment, so that no document holds them.
  for (const auto& [name, value] : translation.secrets) setenv(name.c_str(), value.c_str(), 1);
  return run_jobs(runs::job_set_of(request), !translation.waits, engines, console);
}

}  // namespace

CommandSpec hyperpod_command() {
  return {.name = "hyperpod",
          .summary = "Launch with the arguments of the HyperPod recipes' main.py",
          .example =
              "sortie hyperpod recipes=training/custom_model/falcon base_results_dir=/fsx/results "
              "recipes.exp_manager.exp_dir=/fsx/experiments recipes.model.data.train_dir=/fsx/data --plan",
          .parameters = {{"--plan", nothing, "Show what would be submitted; offline"},
                         {"--export", nothing, "Print the job file that means the same"},
                         allow_parameter(),
                         {"--config-path", one, "The folder of the primary file; by default recipes_collection", "DIR"},
                         {"--config-name", one, "The primary file; by default config", "NAME"}},
          .run = launch_as_hyperpod,
          .other_words = "OVERRIDE"};
}

}  // namespace sortie::cli
