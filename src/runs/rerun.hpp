#pragma once

#include "runs/job_set.hpp"

namespace sortie::runs {

struct RerunOptions {
  std::optional<std::string> on;
  Strings overrides;
  Strings allow;
  bool keep_checkpoints = false;
  bool failed_only = false;
};

/// The stored job and code of a run, or of each job of a sweep, to be started again under new names.
JobSet job_set_to_rerun(const Run& run, const RerunOptions& options, Engines& engines);

}  // namespace sortie::runs
