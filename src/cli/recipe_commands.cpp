#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/finding_text.hpp"
#include "cli/job_commands.hpp"
#include "core/base/error.hpp"
#include "core/config/merge.hpp"
#include "core/config/python_text.hpp"
#include "core/config/yaml_writer.hpp"
#include "job/placeholders.hpp"
#include "job/rules/rules.hpp"
#include "prepare/recipe/collection.hpp"
#include "prepare/recipe/recipe.hpp"

namespace sortie::cli {
namespace {

using enum Parameter::Takes;

Exit list_recipes(const Arguments& arguments, Console& console) {
  const Value recipes = recipe::list_recipes(arguments.all("WORD"), console);
  if (console.json()) {
    console.print_json(recipes);
    return Exit::fine;
  }
  const Strings columns{"name", "model", "method", "nodes", "devices"};
  std::vector<Strings> rows(1);
  for (const auto& column : columns) rows.front().push_back(upper(column));
  for (const Value& each : recipes.items()) {
    Strings& row = rows.emplace_back();
    for (const auto& column : columns) row.push_back(each[column].is_null() ? "-" : config::python_str(each[column]));
  }
  if (recipes.size() == 0) {
    console.say("no recipe matches");
  } else {
    console.print_table(rows);
  }
  return Exit::fine;
}

Exit show(const Arguments& arguments, Console& console) {
  Findings findings;
  Value given = Value::map();
  for (const auto& argument : arguments.all("OVERRIDE")) config::apply_override(given, argument, findings);
  // As in a job, `recipe.` may stand first.
  Value overrides = given;
  for (const char* prefix : {"recipe", "recipe_overrides"}) {
    if (given[prefix].is_map() && overrides.erase(prefix)) config::merge(overrides, given[prefix]);
  }
  const recipe::Recipe found(recipe::find_recipe(*arguments.one("RECIPE"), console), {.overrides = overrides},
                             findings);
  findings = rules::finish_findings(std::move(findings), {}, allowed_codes(arguments));
  rules::mask_secrets(findings, found.tokens().values());
  if (has_errors(findings)) throw Error(ErrorKind::input, std::move(findings));

  console.print(findings_text(findings), Stream::err);
  if (console.json()) {
    console.print_json(found.readable());
  } else {
    console.print(config::to_yaml(job::unresolved(found.tokens().reveal_references(found.resolved())),
                                  config::Interpolations::keep));
  }
  return Exit::fine;
}

}  // namespace

std::vector<CommandSpec> recipe_commands() {
  return {
      {"recipes list",
       "List the HyperPod recipes",
       "sortie recipes list llama lora",
       {{"WORD", many, "Show only those that match every word"}},
       list_recipes},
      {"recipes show",
       "Print a recipe, resolved",
       "sortie recipes show training/custom_model/falcon trainer.num_nodes=4",
       {{"RECIPE", one_required, "A name, a YAML file or a URL"},
        {"OVERRIDE", many, "dotted.key=value, merged over the recipe"},
        allow_parameter()},
       show},
  };
}

}  // namespace sortie::cli
