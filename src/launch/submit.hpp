#pragma once

#include "launch/draft.hpp"

namespace sortie::launch {

/// Completes a draft with all that a submission needs, and returns its secrets. The engine is reached only when the
/// job has no errors so far; look at its findings again afterwards.
Named<std::string> make_ready(Draft& draft);

/// Records the run, stages it, and sends it to its engine exactly once. The draft must have no errors.
Run submit(const Draft& draft, const Named<std::string>& secrets, Progress& progress);

}  // namespace sortie::launch
