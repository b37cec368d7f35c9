#pragma once

#include <string>
#include <vector>

#include "backend/mounts.hpp"
#include "backend/slurm/settings.hpp"
#include "backend/slurm/site.hpp"
#include "backend/slurm/time_limit.hpp"
#include "contract/node_spec.hpp"

namespace sortie::slurm {

/// What the batch script is written from.
struct Launch {
  const Job& job;
  const Settings& settings;
  const contract::NodeSpec& node;
  std::string name;
  Site site;
  std::string working_folder;  ///< where `setup` runs
  std::string checkpoints;     ///< outside any container
  std::vector<backend::Mount> mounts;
  AtLimit at_limit = AtLimit::stop;
};

/// Each `--name` or `--name=value`.
Strings sbatch_options(const Launch& launch);

std::string batch_script(const Launch& launch);

}  // namespace sortie::slurm
