#pragma once

#include <span>

#include "core/config/value.hpp"

namespace sortie::engines {

/// `Status::usage`, from the nodes' result.json. Null when none has measured anything.
Value usage_of(std::span<const Value> results);

}  // namespace sortie::engines
