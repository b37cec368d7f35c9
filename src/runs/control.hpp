#pragma once

#include <optional>
#include <string>

#include "job/layers.hpp"
#include "prepare/engines.hpp"

namespace sortie::runs {

/// The run that the user means. With `target.on`, `reference` may also be the engine's own name for a job that Sortie
/// did not start, which gets a run folder from then on.
Run locate(const std::string& reference, const job::Origin& target, Engines& engines);

/// Asks the engine to stop the run, and does not wait. A run that has ended is left as it is.
void request_stop(const Run& run, StopMode mode, Engines& engines);

}  // namespace sortie::runs
