#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "prepare/fit/setup.hpp"

namespace sortie::fit {

/// One kind of fix for a fault, such as more nodes. It gives candidates, the best first. They need not be right, since
/// each is tried against all the rules.
using Way = std::function<std::vector<Fix>()>;

struct Fault {
  std::string key;  ///< within the recipe
  std::string message;
  std::vector<Way> ways;
  std::string hint;  ///< for when no fix works
};

using Faults = std::vector<Fault>;

/// One row of a table. The function knows the mistake, and adds to a list that starts empty; the row gives its code and
/// severity.
struct Rule {
  std::string_view code;
  Severity severity;
  void (*find)(const Setup&, Faults&);
};

/// The rules of one trainer.
struct RuleBook {
  std::vector<Rule> rules;
  Strings counts;  ///< the keys that they read as counts
};

RuleBook adapter_rules();
RuleBook custom_adapter_rules();
RuleBook neuron_rules();
RuleBook nemo_rules();
RuleBook checkpointless_rules();
RuleBook llmft_rules();
RuleBook verl_rules();
std::vector<Rule> memory_rules();

/// The trainer's own rules, and those that hold for all.
const RuleBook& rules_for(Trainer trainer);

/// The only rule that rests on a rough estimate. A suggested fix may break it, with a warning.
inline constexpr std::string_view activations_code = "fit.activations";

/// A kind of fix with just this one candidate.
Way by_setting(Fix fix);
Way by_setting(std::string_view key, Value value);

/// For the adapter: the fewest nodes that hold the model. Gives nothing when the present nodes are enough.
Way by_enough_nodes(const Setup& setup);

/// The end of a key that tells it from the recipe's others: `shard_degree`, `rollout.n`.
std::string short_name(std::string_view key);

}  // namespace sortie::fit
