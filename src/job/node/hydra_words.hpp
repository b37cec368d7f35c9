#pragma once

#include "core/base/text.hpp"
#include "core/config/value.hpp"

namespace sortie::node {

/// One `key=value` for each leaf, in the order written, which Hydra's override grammar reads back to the same value.
Strings hydra_words(const Value& hyperparameters);

}  // namespace sortie::node
