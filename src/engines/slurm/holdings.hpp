#pragma once

#include "engines/engine.hpp"
#include "engines/slurm/login.hpp"
#include "engines/slurm/site.hpp"

/// What a recorded run holds on its cluster. Sortie's home may have been copied or moved since the paths were recorded.
namespace sortie::slurm {

/// The folders in the store that a plan's `engine` uses.
Strings stored_folders(const Value& engine);

/// Where to read a run's files: in the recorded folder, unless that has moved with Sortie's home.
Site site_to_read(const RunRef& run, Site recorded);

std::optional<CheckpointPlace> checkpoints_of(const RunRef& run);

std::optional<std::string> results_at_stake(const RunRef& run, Logins& logins);

/// Undoes `stage`. What lies in the store goes with the last run that uses it.
void release(const RunRef& run, bool checkpoints_too, Logins& logins, Progress& progress);

}  // namespace sortie::slurm
