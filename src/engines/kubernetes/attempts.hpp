#pragma once

#include "core/base/time.hpp"
#include "core/config/value.hpp"

namespace sortie::kubernetes {

/// Whether several attempts have together run for longer than `max_run`. A single one is ended by its own pods.
/// `sightings` maps a pod's start to the seconds that it was seen to run. Those that overlap are of one attempt.
bool attempts_exceed(Seconds max_run, const Value& sightings);

}  // namespace sortie::kubernetes
