#pragma once

#include <vector>

#include "prepare/fit/rule.hpp"

namespace sortie::fit {

/// A fix that was tried against all the rules: it removes its fault, and causes no other.
struct Suggestion {
  Fix fix;
  /// With this fix the estimated activations do not fit, which draws a warning.
  bool crowded = false;
};

struct Diagnosis {
  const Rule* rule = nullptr;
  Fault fault;
  std::vector<Suggestion> suggestions;
};

/// Every broken rule, with the nearest fix of each kind. Fixes that also remove other faults are preferred.
std::vector<Diagnosis> diagnose(const Setup& setup);

/// "use 16 nodes, or shard_degree 4"; the fault's own hint when there is no suggestion.
std::string hint_for(const Diagnosis& diagnosis);

}  // namespace sortie::fit
