#pragma once

#include "engines/engine.hpp"

namespace sortie::slurm {

/// A batch job on a Slurm cluster, reached from a login node or through the user's `ssh`.
EngineInfo engine_info();

}  // namespace sortie::slurm
