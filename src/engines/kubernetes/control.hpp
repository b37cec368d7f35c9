#pragma once

#include "engines/engine.hpp"
#include "engines/kubernetes/pods.hpp"

namespace sortie::kubernetes {

/// One snapshot for each run, with one call for each namespace.
std::vector<Snapshot> look_at(std::span<const RunRef> runs);

/// The run's status. Where the run has ended and was stopped, or still holds machines, this also copies its logs and
/// deletes its objects. With `explain`, a job that waits for no visible reason costs a look at the cluster's events.
Status settle(const RunRef& run, const Snapshot& seen, bool explain);

/// How the run ended, once its objects have been deleted.
std::optional<Status> kept_end(const RunRef& run);

void stop(const RunRef& run, StopMode mode);

/// Deletes all that bears the run's label, and waits until it has gone. `engine` is a handle or a plan's.
void delete_objects(const Value& engine);

}  // namespace sortie::kubernetes
