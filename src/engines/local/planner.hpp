#pragma once

#include "engines/engine.hpp"

namespace sortie::local {

/// Looks at the machine's GPUs, its container engine and the inputs.
CheckpointPlace checkpoint_place(const fs::path& folder);

void discover(const Job& job, Facts& facts, Findings& findings);

node::Folders folders(const Job& job, const Facts& facts);

/// It sends `processes: [{host, argv, variables}]`. Its `engine` holds `containers`, the `folders` and `links` to make,
/// `working_folder`, `max_run` and `stop_grace`.
Plan plan(const Job& job, const Facts& facts, Findings& findings);

}  // namespace sortie::local
