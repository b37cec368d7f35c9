#pragma once

#include "engines/engine.hpp"
#include "engines/kubernetes/pods.hpp"

namespace sortie::kubernetes {

struct Copied {
  std::size_t bytes = 0;
  bool is_whole = true;  ///< whether every container that was seen has ended, and has been read to its end
};

/// Adds the pods' new lines to the run's own copy of each node's log, which outlasts the pods, and marks where lines
/// may be missing. Several Sorties may do so at once. `rank` limits it to one node.
Copied copy_logs(const RunRef& run, const Snapshot& seen, std::optional<int> rank = std::nullopt);

/// Reads those copies.
LogPage read_logs(const RunRef& run, const Value& cursor, std::optional<int> rank);

}  // namespace sortie::kubernetes
