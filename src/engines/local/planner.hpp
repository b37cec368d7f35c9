#pragma once

#include "engines/engine.hpp"

namespace sortie::local {

CheckpointPlace checkpoint_place(const fs::path& folder);

/// Looks at the machine's GPUs, its container tool and the inputs.
void gather(const Job& job, Facts& facts, Findings& findings);

/// It sends `processes: [{host, argv, variables}]`. Its `engine` holds `containers`, the `folders` and `links` to make,
/// `working_folder`, `max_run` and `stop_grace`.
Plan plan(const Job& job, const Facts& facts, Findings& findings);

}  // namespace sortie::local
