#pragma once

#include <filesystem>

#include "engines/engine.hpp"

namespace sortie::local {

/// The work of `sortie supervise`: starts a run's nodes, passes requests and `max_run` on to their runners as signals,
/// and writes the outcome. The runners decide how nodes end (runner/README.md); this kills only one that outlasts its
/// time, as in a `setup` that hangs. `lock` is the inherited descriptor of the run's supervisor lock.
void supervise(const std::filesystem::path& run_folder, int lock);

/// Reads the status from the run's locks and files alone, so it is right whichever process has died.
Status status_of(const RunRef& run);

LogPage read_logs(const RunRef& run, int node_count, const LogQuery& query);

}  // namespace sortie::local
