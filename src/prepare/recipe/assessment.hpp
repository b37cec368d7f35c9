#pragma once

#include "job/job.hpp"
#include "job/rules/facts.hpp"
#include "prepare/fit/assess.hpp"
#include "prepare/recipe/family.hpp"

namespace sortie::recipe {

/// Whether the resolved recipe fits the plain job's nodes. `facts.code` is where a file that the recipe names may be
/// found.
fit::Assessment assess(const Value& recipe, const Route& route, const Job& job, const Facts& facts, Findings& findings);

}  // namespace sortie::recipe
