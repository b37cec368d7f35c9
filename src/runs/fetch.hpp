#pragma once

#include "prepare/engines.hpp"

namespace sortie::runs {

/// Puts the results of a run that has ended in `into`/model and `into`/output, and a sweep's in `into`/INDEX. Returns
/// how it ended. It replaces no file: a folder that holds other results is an input Error.
Status fetch(const Run& run, const fs::path& into, Engines& engines);

/// The same for one job and a temporary folder: the run does not count as fetched.
void borrow_results(const Run& run, const fs::path& into, Engines& engines);

}  // namespace sortie::runs
