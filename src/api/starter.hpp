#pragma once

#include <filesystem>
#include <vector>

#include "core/base/text.hpp"

namespace sortie::api {

struct Starter {
  std::vector<std::filesystem::path> written;  ///< the job file first
  Strings blanks;                              ///< keys that the script needs, and the user must fill in
};

/// Writes a job.yaml for the training script in `folder`. Without one, it writes a train.py too. It overwrites nothing.
Starter write_starter(const std::filesystem::path& folder);

}  // namespace sortie::api
