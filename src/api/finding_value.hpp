#pragma once

#include "core/base/finding.hpp"
#include "core/config/value.hpp"

namespace sortie {

/// The `findings` of the JSON output.
Value findings_value(const Findings& findings);

}  // namespace sortie
