#pragma once

#include "engines/engine.hpp"

namespace sortie::slurm {

/// For `doctor --online`: looks at one node through a job of a few seconds, if Slurm can start that at once. What the
/// node shows takes the place of what `Engine::verify` has concluded from the login node.
Diagnosis probe_node(const Job& job, const Plan& plan, Findings& findings);

}  // namespace sortie::slurm
