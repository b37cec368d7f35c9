#pragma once

#include <string_view>

#include "core/config/evaluator.hpp"

namespace sortie::config {

/// Evaluates the text of the value at `from`. Where it is one whole `${...}`, the result keeps its type.
Outcome interpolate(std::string_view text, Evaluator& evaluator, Node& from);

/// Evaluates a text as one argument of a resolver.
Outcome evaluate_argument(std::string_view text, Evaluator& evaluator, Node& from);

}  // namespace sortie::config
