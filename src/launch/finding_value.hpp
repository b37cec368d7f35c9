#pragma once

#include "base/finding.hpp"
#include "config/value.hpp"

namespace sortie {

/// The `findings` of the JSON output.
Value findings_value(const Findings& findings);

}  // namespace sortie
