#pragma once

#include <string>
#include <vector>

#include "engines/placement.hpp"
#include "engines/slurm/settings.hpp"
#include "engines/slurm/site.hpp"
#include "engines/slurm/time_limit.hpp"
#include "job/node/node_spec.hpp"

namespace sortie::slurm {

/// What the batch script is written from.
struct Launch {
  const Job& job;
  const Settings& settings;
  const node::NodeSpec& node;
  std::string name;
  Site site;
  std::string working_folder;  ///< where `setup` runs
  std::string checkpoints;     ///< outside any container
  std::vector<engines::Mount> mounts;
  AtLimit at_limit = AtLimit::stop;
  std::string image_file;  ///< on the cluster, where `image_uri` names a file or a folder for Apptainer
};

/// Each `--name` or `--name=value`.
Strings sbatch_options(const Launch& launch);

/// Of the option `name` among such options; empty if it is not there.
std::string value_in(const Strings& options, std::string_view name);

/// A path for `--output`.
std::string file_pattern(const std::string& path);

/// A batch script's first line, and a directive for each option.
std::string script_head(const Strings& options);

std::string batch_script(const Launch& launch);

}  // namespace sortie::slurm
