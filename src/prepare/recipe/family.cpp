#include "prepare/recipe/family.hpp"

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "core/config/path.hpp"

namespace sortie::recipe {
namespace {

using Pair = std::pair<std::string_view, std::string_view>;

constexpr std::array titles{Pair{"adapter", "the GPU adapter"},
                            Pair{"nemo", "NeMo"},
                            Pair{"neuron", "Trainium"},
                            Pair{"llmft", "LLMFT"},
                            Pair{"verl", "verl"},
                            Pair{"verl-ray", "verl on Ray"},
                            Pair{"checkpointless", "checkpointless training"},
                            Pair{"nova", "Nova"},
                            Pair{"nova-ppo", "Nova's PPO"},
                            Pair{"nova-rft", "Nova's RFT"},
                            Pair{"nova-distillation", "Nova's distillation"},
                            Pair{"own", "your own script"}};

// By the start of `model.model_type`.
constexpr std::array adapter_variants{Pair{"llama", "llama"}, Pair{"mistral", "mistral"}, Pair{"mixtral", "mixtral"},
                                      Pair{"deepseek", "deepseek"}, Pair{"gpt_oss", "custom"}};
// By the second folder of the recipe's name.
constexpr std::array nemo_variants{Pair{"llama", "gpt"}, Pair{"gpt3", "gpt"}, Pair{"t5", "t5"}, Pair{"mt5", "t5"},
                                   Pair{"bert", "bert"}};

std::string value_for(std::span<const Pair> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Pair::first);
  return std::string(found == table.end() ? "" : found->second);
}

std::string model_folder(const std::string& path) {
  const Strings steps = split(path, '/');
  return steps.size() > 2 ? steps[1] : "";
}

std::string variant_by_model_type(const Value& recipe) {
  const std::string& type = recipe["model"]["model_type"].text();
  const auto* found =
      std::ranges::find_if(adapter_variants, [&](const Pair& each) { return type.starts_with(each.first); });
  return std::string(found == adapter_variants.end() ? "" : found->second);
}

// The SDK goes by the model type, and the launcher by the folder.
std::string adapter_variant(const Value& recipe, const Circumstances& where) {
  const std::string folder = model_folder(where.path);
  const std::string by_type = variant_by_model_type(recipe);
  const std::string variant =
      (where.on_sagemaker && !by_type.empty()) || folder.empty() ? by_type : value_for(adapter_variants, folder);
  return variant.empty() ? "custom" : variant;
}

std::string checkpointless_variant(const std::string& path) {
  for (const char* method : {"pretrain", "lora", "fine_tuning"}) {
    if (path.contains(method)) return model_folder(path) + "-" + method;
  }
  return "";
}

bool is_distillation(const Value& recipe) {
  const Value& flag = recipe["training_config"]["distillation_data"];
  return !flag.is_null() && flag != Value(false) && lower(flag.text()) != "false";
}

std::string nova_family(const Value& recipe) {
  const auto has = [&](const char* key) { return !config::lookup(recipe, key).is_null(); };
  const std::string& data_type = recipe["training_config"]["data"]["type"].text();
  if (is_distillation(recipe)) return "nova-distillation";
  if (std::ranges::any_of(
          std::array{"run.generation_replicas", "run.rollout_worker_replicas", "training_config.rollout"}, has) ||
      data_type == "single-turn" || data_type == "multi-turn")
    return "nova-rft";
  return std::ranges::all_of(
             std::array{"ppo_reward", "ppo_critic", "ppo_anchor", "ppo_actor_generation", "ppo_actor_train"}, has)
             ? "nova-ppo"
             : "nova";
}

/// For a recipe whose `run.model_type` names no family.
Route route_untyped(const Value& recipe, const Circumstances& where) {
  const std::string variant = variant_by_model_type(recipe);
  if (where.has_own_program && (!where.on_sagemaker || variant.empty())) return {"own"};
  if (!where.on_sagemaker || recipe["run"]["model_type"].text() == "nemo")
    return {"nemo", value_for(nemo_variants, model_folder(where.path))};
  return where.on_trainium ? Route{"neuron"} : Route{"adapter", variant};
}

}  // namespace

Route route(const Value& recipe, const Circumstances& circumstances) {
  const std::string type = lower(recipe["run"]["model_type"].text());
  if (type == "mtrl") return {"mtrl"};
  if (type.contains("amazon.nova") || is_distillation(recipe)) return {nova_family(recipe)};
  const bool is_judged = recipe.contains("llm_as_judge") && recipe["run"].contains("judge_model_id");
  // Many users' own training configs have a section named `evaluation` too.
  if ((recipe["evaluation"].size() > 0 || is_judged) && !circumstances.has_own_program) return {"evaluation"};
  if (type == "llm_finetuning_aws") return {"llmft"};
  if (type == "verl") return {recipe["ray_cluster"].is_map() ? "verl-ray" : "verl"};
  if (type == "hyperpod_checkpointless_nemo") return {"checkpointless", checkpointless_variant(circumstances.path)};
  if (!type.contains("hf")) return route_untyped(recipe, circumstances);
  if (type.contains("neuron") || circumstances.on_trainium) return {"neuron"};
  return {"adapter", adapter_variant(recipe, circumstances)};
}

std::string_view title_of(std::string_view family) {
  const auto* found = std::ranges::find(titles, family, &Pair::first);
  return found == titles.end() ? family : found->second;
}

Strings node_count_keys(std::string_view family) {
  if (family.starts_with("nova") || family == "evaluation") return {"run.replicas"};
  if (family.starts_with("verl")) return {"trainer.num_nodes", "run.nodes", "training_config.trainer.nnodes"};
  return {"run.nodes", "trainer.num_nodes"};
}

Strings process_count_keys() {
  return {"run.ntasks_per_node", "trainer.devices", "training_config.trainer.n_gpus_per_node"};
}

}  // namespace sortie::recipe
