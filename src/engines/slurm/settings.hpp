#pragma once

#include <optional>
#include <string>
#include <vector>

#include "job/job.hpp"
#include "job/shape.hpp"

namespace sortie::slurm {

enum class Container { none, pyxis, docker, apptainer };

/// The keys below `slurm`. Those that are just an option of sbatch are in `options`.
struct Settings {
  std::optional<std::string> host;
  std::optional<WrittenPath> workdir;
  std::optional<WrittenPath> checkpoints;
  std::optional<std::string> time;
  std::optional<std::string> gpus_per_node;
  bool requeue = false;
  bool auto_resume = false;
  bool split_stderr = false;
  std::optional<Container> container;  ///< always set by `settings_of`
  Strings mounts;
  Strings docker_args;
  Strings apptainer_args;
  Strings srun_args;

  struct Option {
    std::string key;   ///< the job's key that gives it
    std::string name;  ///< sbatch's long name
    Value value;       ///< text, or a boolean for a switch
  };
  std::vector<Option> options;

  [[nodiscard]] bool has_option(std::string_view name) const;
  /// Its text; empty for a switch, or when the job does not give it.
  [[nodiscard]] std::string option(std::string_view name) const;
};

std::vector<job::KeyGroup> keys();
Settings settings_of(const Job& job);
std::string_view name_of(Container container);

}  // namespace sortie::slurm
