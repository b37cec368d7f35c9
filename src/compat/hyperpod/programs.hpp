#pragma once

#include "compat/hyperpod/clusters.hpp"
#include "compat/hyperpod/composition.hpp"

/// What the launcher starts, as job keys.
namespace sortie::hyperpod {

/// The chosen recipe, with what the composition has changed in it. `resolved` is the whole configuration.
void translate_recipe(Settings& settings, const Composition& composition, const Value& resolved, Workload& workload);

/// `training_cfg`.
void translate_custom_script(Settings& settings, bool is_on_slurm, Workload& workload);

}  // namespace sortie::hyperpod
