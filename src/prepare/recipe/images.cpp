#include "core/catalog/images.hpp"

#include <fmt/format.h>

#include "core/base/files.hpp"
#include "core/config/json.hpp"
#include "prepare/recipe/steps.hpp"

namespace sortie::recipe {
namespace {

/// The launcher's table of the images that AWS publishes for a family. Null when no collection at hand has it.
Value published_table(const Recipe& recipe, std::string_view family) {
  auto collections = collections_at_hand();
  if (const auto& own = recipe.source().collection) collections.insert(collections.begin(), *own);
  for (const auto& collection : collections) {
    const auto text = read_file_if_present(
        collection.root / fmt::format("launcher/recipe_templatization/{0}/{0}_regional_parameters.json", family));
    if (text) return config::parse_json(*text).value_or(Value());
  }
  return {};
}

std::string verl_entry(const Recipe& recipe, const std::string& path) {
  const Value& training = recipe.at("training_config");
  if (!training.contains("profiler") && !training.contains("global_profiler")) return "verl";
  return std::string("verl-0.7.0") + (path.contains("nemotron") ? "-vllm012" : path.contains("gemma4") ? "-tf58" : "");
}

/// The first entry whose name is part of the recipe's file name; else the one that is named for the family.
const Value& entry_for(const Value& table, const std::string& family, const Recipe& recipe) {
  const std::string path = recipe.source().path.empty() ? recipe.source().file.string() : recipe.source().path;
  if (family == "verl") return table[verl_entry(recipe, path)];
  const std::string file = fs::path(path).filename();
  for (const auto& entry : table.entries()) {
    if (entry.key != "all" && file.contains(entry.key)) return entry.value;
  }
  return table[family == "checkpointless" ? "checkpointless_nemo" : family];
}

std::optional<std::string> in_region(const Value& image, const std::string& region) {
  const Value& uri = image["prod"][region];
  return uri.is_text() ? std::optional(uri.text()) : std::nullopt;
}

}  // namespace

std::optional<std::string> default_image(const Value& image, const Recipe& recipe, bool on_sagemaker,
                                         const std::string& region) {
  if (image.contains("catalog")) {
    const auto found = catalog::find_image(
        {.framework = image["catalog"].text(), .version = image["version"].text(), .region = region});
    return found ? std::optional(found->uri) : std::nullopt;
  }
  const std::string& family = image["published"].text();
  const Value table = published_table(recipe, family);
  if (family == "evaluation") {
    return in_region(entry_for(table["recipe_container_mapping"], "open_source_deterministic_eval",
                               recipe)[on_sagemaker ? "smtj_container_image" : "container_image"],
                     region);
  }
  return in_region(entry_for(table, family, recipe)[on_sagemaker ? "sm_jobs" : "k8s"]["container_image"], region);
}

std::optional<std::string> nova_init_image(const Recipe& recipe, const std::string& region) {
  return in_region(published_table(recipe, "nova")["all"]["k8s"]["init_container_image"], region);
}

}  // namespace sortie::recipe
