#pragma once

#include <string>

#include "compat/hyperpod/settings.hpp"

/// The launcher's three kinds of cluster, as job keys.
namespace sortie::hyperpod {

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

}  // namespace sortie::hyperpod
