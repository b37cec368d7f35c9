#pragma once

#include <optional>
#include <string>
#include <vector>

#include "job/job.hpp"
#include "job/shape.hpp"

namespace sortie::local {

struct Settings {
  bool container = false;
  std::optional<std::string> engine;
  std::optional<Strings> gpus;
  std::optional<WrittenPath> checkpoints;
  std::optional<WrittenPath> initial_checkpoints;
  Strings mounts;
  std::string shm_size;
  Strings run_args;
};

std::vector<job::KeyGroup> keys();
Settings settings_of(const Job& job);

}  // namespace sortie::local
