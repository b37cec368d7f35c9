#pragma once

#include "engines/engine.hpp"

namespace sortie {

/// A second base for an `Engine` that can reach a job's `node::kept_files` before the job ends.
class RunningFiles {
 public:
  virtual ~RunningFiles() = default;

  /// Puts them, as they are now, in the empty folder `into`.
  virtual void fetch_kept_files(const RunRef& run, const fs::path& into) = 0;
};

}  // namespace sortie
