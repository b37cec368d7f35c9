#include <algorithm>
#include <array>
#include <limits>
#include <random>

#include "core/config/json.hpp"
#include "prepare/fit/diagnosis.hpp"
#include "prepare/fit/examples.hpp"
#include "support/findings.hpp"

namespace sortie::fit {
namespace {

using enum Trainer;
constexpr std::array trainers{adapter, custom_adapter, neuron, nemo, checkpointless, llmft, verl};

/// Sets up to `most` of the counts that the trainer's rules read.
Value shaken(Trainer trainer, const Value::List& values, std::size_t most, std::mt19937& random) {
  Value recipe = sound_recipe(trainer);
  const Strings& keys = rules_for(trainer).counts;
  for (std::size_t left = 1 + random() % most; left > 0; --left) {
    const auto& key = keys[random() % keys.size()];
    put(recipe, key, values[random() % values.size()]);
  }
  return recipe;
}

/// Writes each suggestion into the recipe, as a user would, and checks that afresh. Returns how many there were.
int expect_suggestions_to_work(const Value& recipe, Trainer trainer, const Hardware& hardware) {
  const auto before = diagnose(Setup(recipe, trainer, hardware));
  int suggestions = 0;
  for (const auto& diagnosis : before) {
    for (const auto& [fix, crowded] : diagnosis.suggestions) {
      ++suggestions;
      Value fixed = recipe;
      for (const auto& change : fix) put(fixed, change.key, change.value);
      for (const Rule& rule : rules_for(trainer).rules) {
        Faults faults;
        rule.find(fit::Setup(fixed, trainer, hardware), faults);
        for (const auto& fault : faults) {
          const auto is_it = [&](const Diagnosis& old) { return old.rule == &rule && old.fault.key == fault.key; };
          const bool was_there = !is_it(diagnosis) && std::ranges::any_of(before, is_it);
          EXPECT_TRUE(was_there || (crowded && rule.code == activations_code))
              << hint_for(diagnosis) << " leaves " << fault.message << " in " << config::to_json(recipe);
        }
      }
    }
  }
  return suggestions;
}

TEST(EverySuggestion, EndsItsFaultAndMakesNoOther) {
  const Value::List values{1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 48, 64, 100, 128};
  std::mt19937 random(4);  // NOLINT(bugprone-random-generator-seed)
  for (const auto trainer : trainers) {
    int suggestions = 0;
    for (int round = 0; round < 60; ++round) {
      Hardware hardware = usual_hardware(trainer);
      if (trainer != neuron && round % 4 == 0) hardware.instance_type = "ml.g5.12xlarge";
      suggestions += expect_suggestions_to_work(shaken(trainer, values, 3, random), trainer, hardware);
    }
    EXPECT_GT(suggestions, 30);
  }
}

TEST(AnyValue, IsSurvivedWithoutOverflow) {
  constexpr auto largest = std::numeric_limits<std::int64_t>::max();
  const Value::List values{Value(),
                           0,
                           -8,
                           largest,
                           -largest - 1,
                           largest_count,
                           largest_count,
                           999'999'937,
                           2.5,
                           std::numeric_limits<double>::quiet_NaN(),
                           "eight",
                           "",
                           true,
                           Value::list({1}),
                           Value::map()};
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed)
  for (const auto trainer : trainers) {
    for (int round = 0; round < 40; ++round) {
      const Value recipe = shaken(trainer, values, 8, random);
      const Hardware hardware = usual_hardware(trainer);
      Findings findings;
      const Value estimate = assess(recipe, trainer, hardware, findings).estimate;
      for (const auto& entry : estimate.entries()) EXPECT_GE(entry.value.integer(), 0) << config::to_json(recipe);
      for (const auto& finding : findings) {
        EXPECT_TRUE(finding.code == "fit.bad-number" || !finding.message.contains(" -")) << finding.message;
      }
      expect_suggestions_to_work(recipe, trainer, hardware);
    }
  }
}

TEST(ARecipeOfAnyForm, IsSurvived) {
  for (const Value& recipe : {Value(), Value("text"), Value::list({1}), Value::map({{"model", 1}, {"trainer", "x"}})}) {
    for (const auto trainer : trainers) {
      Findings findings;
      EXPECT_TRUE(assess(recipe, trainer, {.nodes = -1, .devices = 0}, findings).estimate.is_null());
    }
  }
}

}  // namespace
}  // namespace sortie::fit
