#pragma once

#include "runs/group_draft.hpp"

namespace sortie::launch {

struct RerunOptions {
  std::optional<std::string> on;
  Strings overrides;
  Strings allow;
  bool keep_checkpoints = false;
  bool failed_only = false;
};

/// The stored job and code of a run, or of each job of a sweep, to be started again under new names.
Outline outline_to_rerun(const Run& run, const RerunOptions& options, Backends& backends);

}  // namespace sortie::launch
