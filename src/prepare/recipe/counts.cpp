#include <fmt/format.h>

#include <algorithm>

#include "core/config/path.hpp"
#include "core/config/python_text.hpp"
#include "core/config/scalar.hpp"
#include "prepare/recipe/steps.hpp"

namespace sortie::recipe {
namespace {

constexpr std::string_view ray_workers = "ray_cluster.worker_nodes.replicas";

Value count_at(const Recipe& recipe, std::string_view key) { return config::unquoted(recipe.at(key)); }

Strings keys_in(const Recipe& recipe, Strings keys) {
  std::erase_if(keys, [&](const auto& key) { return recipe.at(key).is_null(); });
  return keys;
}

/// Sets each of `keys` to the job's own count, when the recipe's first key has another value.
Named<Value> counts_to_change(const Recipe& recipe, const Strings& keys, const Job& job, const std::string& job_key,
                              Findings& findings) {
  const Value& count = job.document[job_key];
  if (keys.empty() || count_at(recipe, keys.front()) == count) return {};
  findings.push_back({.severity = Severity::warning,
                      .code = "recipe.count-changed",
                      .key = job_key,
                      .message = fmt::format("the recipe's {} is {}, and becomes {}", keys.front(),
                                             config::python_str(count_at(recipe, keys.front())), count.integer()),
                      .hint = fmt::format("leave {} out, or set recipe.{} too", job_key, keys.front())});
  Named<Value> changes;
  for (const auto& key : keys) changes.emplace_back(key, count);
  return changes;
}

void agree_on_nodes(Recipe& recipe, const Route& route, Job& job, Value& supplied, Findings& findings) {
  const Strings known = node_count_keys(route.family);
  const Strings keys = keys_in(recipe, known);
  const bool has_trainer =
      route.family == "adapter" || route.family == "neuron" || route.family == "nemo" || route.family == "llmft";
  if (has_trainer && !recipe.at("trainer").is_map()) {
    findings.push_back({.code = "recipe.missing-key",
                        .key = "recipe.trainer",
                        .message = fmt::format("a recipe for {} needs this section", title_of(route.family)),
                        .hint = "add `trainer: {num_nodes: N, devices: N}`"});
  } else if (job.document.contains("instance_count")) {
    auto changes = counts_to_change(recipe, keys, job, "instance_count", findings);
    if (!changes.empty() && count_at(recipe, ray_workers).is_integer()) {
      // A head that has GPUs is one of the nodes.
      const bool head_counts = count_at(recipe, ray_workers).integer() < count_at(recipe, keys.front()).integer();
      changes.emplace_back(ray_workers, job.instance_count - (head_counts ? 1 : 0));
    }
    if (keys.empty() && has_trainer) changes.emplace_back("trainer.num_nodes", job.document["instance_count"]);
    recipe.set(changes);
  } else if (!keys.empty()) {
    supplied.set("instance_count", count_at(recipe, keys.front()));
    job.instance_count = static_cast<int>(count_at(recipe, keys.front()).integer());
  } else if (has_trainer || route.family == "nova-ppo") {
    findings.push_back({.code = "recipe.missing-key",
                        .key = "instance_count",
                        .message = "neither the job nor the recipe gives the number of nodes",
                        .hint = has_trainer ? "set instance_count or recipe.trainer.num_nodes" : "set instance_count"});
  } else {
    supplied.set("instance_count", 1);
  }
}

}  // namespace

const Value& first_of(const Value& recipe, const Strings& keys) {
  const auto found =
      std::ranges::find_if(keys, [&](const auto& key) { return !config::lookup(recipe, key).is_null(); });
  return config::lookup(recipe, found == keys.end() ? keys.front() : *found);
}

Value agree_on_counts(Recipe& recipe, const Route& route, Job& job, const Abilities& abilities, Findings& findings) {
  Value supplied = Value::map();
  agree_on_nodes(recipe, route, job, supplied, findings);
  const Strings keys = keys_in(recipe, process_count_keys());
  if (job.processes_per_host) {
    recipe.set(counts_to_change(recipe, keys, job, "processes_per_host", findings));
  } else if (!keys.empty() && count_at(recipe, keys.front()).integer() > 0 && !abilities.training_jobs) {
    // SageMaker's toolkit always starts one process for each device, as does Lightning's `devices: -1`.
    supplied.set("processes_per_host", count_at(recipe, keys.front()));
  }
  return supplied;
}

}  // namespace sortie::recipe
