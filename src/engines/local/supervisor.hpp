#pragma once

#include <filesystem>

namespace sortie::local {

/// The work of `sortie supervise`: starts a run's nodes, ends them all when one fails, when asked or at `max_run`, and
/// writes the outcome. `lock` is the inherited descriptor of the run's supervisor lock.
void supervise(const std::filesystem::path& run_folder, int lock);

}  // namespace sortie::local
