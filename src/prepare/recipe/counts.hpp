#pragma once

#include "job/job.hpp"
#include "prepare/recipe/family.hpp"
#include "prepare/recipe/recipe.hpp"

namespace sortie::recipe {

/// The value of the first of `keys` that the recipe has; else null.
const Value& first_of(const Value& recipe, const Strings& keys);

/// Makes the job and the recipe agree on the nodes and the processes on each: what the job states wins, with a warning.
/// Returns the job keys that the recipe supplies.
Value agree_on_counts(Recipe& recipe, const Route& route, Job& job, Findings& findings);

}  // namespace sortie::recipe
