#pragma once

#include "prepare/engines.hpp"

namespace sortie::runs {

/// The run itself; or, for a job that had fallbacks or waited for others, the choice that was started last.
Run run_to_compare(const Run& run);

/// What differs between two runs: `{keys: [{key, first, second, change}], files: [{path, change}], image, commit}`.
/// `change` is `added`, `removed` or `changed`; `image` and `commit` are `{first, second}`, or null when they are the
/// same.
Value difference(const Run& first, const Run& second, Engines& engines);

}  // namespace sortie::runs
