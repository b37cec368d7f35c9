#pragma once

#include "engines/engine.hpp"
#include "engines/kubernetes/layout.hpp"

namespace sortie::kubernetes {

/// In `kubernetes.storage`, or on one of `kubernetes.volumes`. Empty when they go with the pods.
std::optional<CheckpointPlace> checkpoints_of(const Layout& layout);

/// The place as `Plan::engine` holds it, under `checkpoint_place`.
Value to_record(const std::optional<CheckpointPlace>& place);
std::optional<CheckpointPlace> recorded_checkpoints(const Value& plan);

/// For `rerun --continue`: copies the earlier run's checkpoints to the new job's place.
void take_over_checkpoints(const Facts& facts, const Plan& plan, Progress& progress);

}  // namespace sortie::kubernetes
