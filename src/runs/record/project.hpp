#pragma once

#include <optional>
#include <span>

#include "core/base/text.hpp"
#include "runs/record/run.hpp"

/// One home serves all of a user's projects, so `last` must know whose run is whose. A run belongs to the folder in
/// which it was started, that of its job file, and that of its sortie.yaml.
namespace sortie::runs {

/// The folders for `Run::project`: the working folder, then `others`.
Strings project_folders(Strings others = {});

/// `Run::project`, or for a run that has none, the folders that its stored job names.
Strings project_of(const Run& run);

/// The last of `runs` that belongs to the working folder, or failing that to the nearest folder above it. A folder that
/// may hold a job file of its own ends the search.
std::optional<Run> last_of_this_project(std::span<const Run> runs);

}  // namespace sortie::runs
