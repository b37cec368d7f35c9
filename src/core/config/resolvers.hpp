#pragma once

#include <string_view>

#include "core/config/evaluator.hpp"

namespace sortie::config {

/// One `${name:arguments}`, written in the value at `from`.
struct Call {
  Value::List arguments;
  Evaluator& evaluator;
  Node& from;
};

/// Calls a built-in resolver, or else the caller's own. A mistake is an input Error.
Outcome call_resolver(std::string_view name, const Call& call);

}  // namespace sortie::config
