#pragma once

#include "job/shape.hpp"

namespace sortie::recipe {

/// `training_recipe`, `recipe_overrides`, `recipe_deletions`, `recipe_path` and `git`.
job::KeyGroup keys();

}  // namespace sortie::recipe
