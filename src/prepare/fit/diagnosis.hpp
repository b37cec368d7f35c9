#pragma once

#include <vector>

#include "prepare/fit/rule.hpp"

namespace sortie::fit {

/// A fix that was tried against all the rules: it ends its fault, and makes no other.
struct Suggestion {
  Fix fix;
  /// It leaves too little room for the estimated activations, which then draw their warning.
  bool crowded = false;
};

struct Diagnosis {
  const Rule* rule = nullptr;
  Fault fault;
  std::vector<Suggestion> suggestions;
};

/// Every broken rule, with the nearest fix along each way out. Where some fixes also end other faults, only they stay.
std::vector<Diagnosis> diagnose(const Setup& setup);

/// "use 16 nodes, or shard_degree 4"; the fault's own hint when there is no suggestion.
std::string hint_for(const Diagnosis& diagnosis);

}  // namespace sortie::fit
