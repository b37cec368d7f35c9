#include <fstream>

#include "core/config/json.hpp"
#include "core/config/path.hpp"
#include "prepare/fit/examples.hpp"
#include "support/findings.hpp"

namespace sortie::fit {
namespace {

Trainer trainer_of(const std::string& name, const Value& recipe) {
  const std::string& type = recipe["run"]["model_type"].text();
  if (type == "hf") return name.contains("custom_model") ? Trainer::custom_adapter : Trainer::adapter;
  if (type == "neuron-hf") return Trainer::neuron;
  if (type == "llm_finetuning_aws") return Trainer::llmft;
  if (type == "verl") return Trainer::verl;
  if (type == "hyperpod_checkpointless_nemo") return Trainer::checkpointless;
  return name.ends_with("_nemo") ? Trainer::nemo : Trainer::other;
}

Hardware intended_hardware(const std::string& name, const Value& recipe, Trainer trainer) {
  Hardware hardware = usual_hardware(trainer);
  if (name.contains("/p4_")) hardware.instance_type = "ml.p4d.24xlarge";
  if (recipe["instance_types"].size() > 0) hardware.instance_type = recipe["instance_types"].item(0).text();
  return hardware;
}

Value with_paths(Value recipe, Trainer trainer) {
  if (trainer == Trainer::neuron) put(recipe, "model.model_config", "config.json");
  if (trainer != Trainer::adapter && trainer != Trainer::custom_adapter) return recipe;
  for (const char* key : {"model.hf_model_name_or_path", "model.data.train_dir", "exp_manager.exp_dir"}) {
    if (config::lookup(recipe, key).is_null()) put(recipe, key, "/a/folder");
  }
  return recipe;
}

TEST(ShippedRecipes, GetNoErrorAndOnlyTheKnownWarnings) {
  std::ifstream cases(SORTIE_SHARED "/cases/recipes.jsonl");
  if (!cases) GTEST_SKIP() << "the recipes are not in ../shared";
  int recipes = 0;
  Strings warnings;
  for (std::string line; std::getline(cases, line); ++recipes) {
    const Value row = config::parse_json(line).value_or(Value());
    const std::string& name = row["name"].text();
    const Trainer trainer = trainer_of(name, row["value"]);
    const Value recipe = with_paths(row["value"], trainer);
    for (const auto& finding : findings_of(recipe, trainer, intended_hardware(name, recipe, trainer))) {
      EXPECT_EQ(finding.severity, Severity::warning) << name << ": " << finding.key << ": " << finding.message;
      warnings.push_back(split(name, '/').back() + " " + finding.code);
    }
  }
  EXPECT_EQ(recipes, 391);
  EXPECT_THAT(warnings, testing::UnorderedElementsAre("verl-grpo-rlvr-gpt-oss-20b-fft fit.ray-gpus",
                                                      "verl-grpo-rlaif-nemotron-3-super-120b-lora fit.ray-gpus",
                                                      "verl-grpo-rlvr-nemotron-3-super-120b-lora fit.ray-gpus",
                                                      "verl-sft-nemotron-3-nano-30b-fft fit.node-count",
                                                      "verl-sft-nemotron-3-super-120b-lora fit.node-count",
                                                      "verl-sft-qwen-2-5-72b-instruct-fft fit.node-count"));
}

}  // namespace
}  // namespace sortie::fit
