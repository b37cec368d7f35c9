#pragma once

#include "prepare/engines.hpp"
#include "runs/record/run.hpp"

namespace sortie::runs {

struct FetchOptions {
  bool checkpoints = false;  ///< too. Of a run that has not ended, only they and the files kept so far
};

/// Puts a run's results in `into`/model, `into`/output and, if there are any, `into`/files and `into`/checkpoints; a
/// sweep's go in `into`/INDEX. Returns the run's status. It replaces no file: a folder that holds other results is an
/// input Error, and checkpoints that the run has rewritten since an earlier fetch are moved aside.
Status fetch(const Run& run, const fs::path& into, Engines& engines, const FetchOptions& options = {});

/// The model and output of one job, for a temporary folder: the run does not count as fetched.
void borrow_results(const Run& run, const fs::path& into, Engines& engines);

/// False when `fetch` could bring nothing, since the job had no place to keep its results.
bool keeps_results(const Run& run, Engines& engines);

}  // namespace sortie::runs
