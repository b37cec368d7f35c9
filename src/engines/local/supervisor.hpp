#pragma once

#include <filesystem>

namespace sortie::local {

/// The work of `sortie supervise`: starts a run's nodes, passes requests and `max_run` on to their runners as signals,
/// and writes the outcome. The runners decide how nodes end (runner/README.md); this kills only one that outlasts its
/// time, as in a `setup` that hangs. `lock` is the inherited descriptor of the run's supervisor lock.
void supervise(const std::filesystem::path& run_folder, int lock);

}  // namespace sortie::local
