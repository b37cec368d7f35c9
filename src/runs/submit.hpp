#pragma once

#include "prepare/draft.hpp"
#include "runs/record/run.hpp"

namespace sortie::runs {

/// Completes a draft with all that a submission needs, and returns its secrets. The engine is reached only when the
/// job has no errors so far; look at its findings again afterwards.
Named<std::string> make_ready(prepare::Draft& draft);

/// Records the run, stages it, and sends it to its engine exactly once. The draft must have no errors.
Run submit(const prepare::Draft& draft, const Named<std::string>& secrets, Progress& progress);

/// Sends a staged run that its engine is not known to have.
void send_again(const Run& run, Engine& engine, const Named<std::string>& secrets, Progress& progress);

/// Removes a run that its engine certainly does not have, with what was staged for it.
void discard(const Run& run, Engine& engine, Progress& progress);

}  // namespace sortie::runs
