#include <fmt/format.h>

#include "api/starter.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "core/config/merge.hpp"
#include "core/config/read.hpp"
#include "core/config/resolve.hpp"
#include "core/config/yaml_writer.hpp"
#include "job/keys.hpp"
#include "prepare/engines.hpp"

namespace sortie::cli {
namespace {

using enum Parameter::Takes;

Exit init(const Arguments& arguments, Console& console) {
  Strings written;
  const api::Starter starter = api::write_starter(arguments.one("DIR").value_or("."));
  written.append_range(starter.written);
  if (console.json()) {
    console.print_json(Value::map({{"schema", 1}, {"files", written}, {"blanks", starter.blanks}}));
  } else {
    const auto next = starter.blanks.empty() ? "Try it" : fmt::format("Fill in {}, then", join(starter.blanks, ", "));
    console.print(
        fmt::format("Wrote {}. {}: sortie run {}\n", join(written, " and "), next, shell_word(written.front())));
  }
  return Exit::fine;
}

Exit resolve(const Arguments& arguments, Console& console) {
  Value document = config::read_document(*arguments.one("FILE"));
  Findings findings;
  for (const auto& argument : arguments.all("OVERRIDE")) config::apply_override(document, argument, findings);
  const Value resolved = config::resolve(document, findings);
  if (has_errors(findings)) throw Error(ErrorKind::input, std::move(findings));
  if (console.json()) {
    console.print_json(resolved);
  } else {
    console.print(config::to_yaml(resolved));
  }
  return Exit::fine;
}

Exit schema(const Arguments& arguments, Console& console) {
  if (arguments.has("--markdown") && !console.json()) {
    console.print(job::reference_page(key_groups()));
  } else {
    console.print_json(job::json_schema(job_shape()));
  }
  return Exit::fine;
}

}  // namespace

std::vector<CommandSpec> file_commands() {
  return {
      {"init",
       "Write a job file for the script that is here, or a starter job",
       "sortie init my-project",
       {{"DIR", one, "The folder to write it in; by default this one"}},
       init},
      {"resolve",
       "Print any OmegaConf-style file, merged and resolved",
       "sortie resolve config.yaml trainer.devices=4",
       {{"FILE", one_required, "A YAML or JSON file, or - for standard input"},
        {"OVERRIDE", many, "dotted.key=value, merged over the file"}},
       resolve},
      {"schema",
       "Print the JSON Schema of job files, for editors",
       "sortie schema > sortie.schema.json",
       {{"--markdown", nothing, "Print the reference page of keys instead"}},
       schema},
  };
}

}  // namespace sortie::cli
