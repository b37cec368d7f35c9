#include "prepare/recipe/recipe.hpp"

#include <gmock/gmock.h>

#include "core/config/json.hpp"
#include "prepare/recipe/family.hpp"
#include "support/yaml.hpp"

namespace sortie::recipe {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::string family_for(const std::string& text, const Circumstances& where = {}) {
  const Route found = route(from_yaml(text), where);
  return found.variant.empty() ? found.family : found.family + "/" + found.variant;
}

TEST(ARecipesFamily, FollowsItsModelType) {
  EXPECT_EQ(family_for("run: {model_type: llm_finetuning_aws}"), "llmft");
  EXPECT_EQ(family_for("run: {model_type: verl}"), "verl");
  EXPECT_EQ(family_for("{run: {model_type: verl}, ray_cluster: {}}"), "verl-ray");
  EXPECT_EQ(family_for("run: {model_type: amazon.nova-lite-v1}"), "nova");
}

TEST(AnAdapterRecipe, GoesByItsModelOnSageMakerAndByItsFolderElsewhere) {
  const std::string text = "{run: {model_type: hf}, model: {model_type: llama_v3}}";

  EXPECT_EQ(family_for(text, {.path = "training/mistral/x", .on_sagemaker = true}), "adapter/llama");
  EXPECT_EQ(family_for(text, {.path = "training/mistral/x"}), "adapter/mistral");
  EXPECT_EQ(family_for(text, {.on_trainium = true}), "neuron");
}

TEST(ARecipeWithAnEvaluationSection, IsTheUsersOwnWhenTheJobHasAScript) {
  EXPECT_EQ(family_for("evaluation: {task: mmlu}"), "evaluation");
  EXPECT_EQ(family_for("evaluation: {task: mmlu}", {.has_own_program = true}), "own");
}

TEST(AChangeToARecipe, ReachesTheValuesThatReferToIt) {
  Findings findings;
  Recipe recipe({.content = from_yaml("{trainer: {nodes: 1}, run: {nodes: '${trainer.nodes}', lr: '${vars.lr}'}}")},
                {.overrides = from_yaml("trainer: {nodes: 2}"), .vars = from_yaml("lr: 3")}, findings);

  EXPECT_THAT(findings, IsEmpty());
  EXPECT_EQ(recipe.at("run"), from_yaml("{nodes: 2, lr: 3}"));
  recipe.set({{"trainer.nodes", 4}});
  EXPECT_EQ(recipe.at("run.nodes"), Value(4));
}

TEST(ARecipesToken, IsInNeitherWhatIsShownNorWhatIsStored) {
  const std::string token = "hf_" + std::string(30, 'A');
  Findings findings;
  const Recipe recipe({.content = from_yaml("{hf_access_token: " + token + ", login: 'use ${hf_access_token}'}")}, {},
                      findings);

  EXPECT_THAT(recipe.tokens().values(), ElementsAre(token));
  EXPECT_EQ(recipe.readable()["login"].text(), "use ${oc.env:RECIPE_HF_ACCESS_TOKEN}");
  EXPECT_THAT(config::to_json(recipe.merged()), Not(HasSubstr(token)));
}

}  // namespace
}  // namespace sortie::recipe
