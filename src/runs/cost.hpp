#pragma once

#include <optional>

#include "runs/record/run.hpp"

namespace sortie::runs {

/// In USD. Empty for a run that was planned without a price.
std::optional<double> cost_so_far(const Run& run, const Status& status);

}  // namespace sortie::runs
