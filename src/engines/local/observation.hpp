#pragma once

#include "engines/engine.hpp"

namespace sortie::local {

/// Reads the status from the run's locks and files alone, so it is right whichever process has died.
Status status_of(const RunRef& run);

LogPage read_logs(const RunRef& run, int node_count, const Value& cursor, std::optional<int> rank);

}  // namespace sortie::local
