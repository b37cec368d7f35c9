#pragma once

#include "prepare/pipeline.hpp"
#include "runs/record/run.hpp"

namespace sortie::runs {

/// Records the run, stages it, and sends it to its engine exactly once. The job must be ready, and have no errors.
Run submit(const prepare::Prepared& prepared, Engines& engines);

/// Sends a staged run that its engine is not known to have.
void send_again(const Run& run, Engine& engine, const Named<std::string>& secrets, Progress& progress);

/// Removes a run that its engine certainly does not have, with what was staged for it.
void discard(const Run& run, Engine& engine, Progress& progress);

}  // namespace sortie::runs
