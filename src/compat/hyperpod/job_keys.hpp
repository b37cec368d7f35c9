#pragma once

#include <string>

#include "compat/hyperpod/composition.hpp"
#include "compat/hyperpod/settings.hpp"

namespace sortie::hyperpod {

// The launcher's three kinds of cluster, as job keys.

/// What is launched, as far as the cluster's keys depend on it.
struct Workload {
  std::string cluster_key;  ///< where the cluster's settings are
  std::string family;       ///< of the recipe; empty for a custom script
  Value run;                ///< the section of this name, resolved
  Value results_folder;     ///< `base_results_dir`, absolute
  Value code_folder;        ///< a repository that the nodes hold
};

void translate_slurm(Settings& settings, const Workload& workload);
void translate_kubernetes(Settings& settings, const Workload& workload);
void translate_sagemaker(Settings& settings, const Workload& workload);

// What the launcher starts, as job keys.

/// The chosen recipe, with what the composition has changed in it. `resolved` is the whole configuration.
void translate_recipe(Settings& settings, const Composition& composition, const Value& resolved, Workload& workload);

/// `training_cfg`.
void translate_custom_script(Settings& settings, bool is_on_slurm, Workload& workload);

}  // namespace sortie::hyperpod
