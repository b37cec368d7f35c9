#pragma once

#include "engines/kubernetes/pods.hpp"
#include "engines/status.hpp"

namespace sortie::kubernetes {

/// What a job that exists has come to. Pure.
Status status_of(const Snapshot& seen, const Value& handle, Time now);

/// Whether any of its pods still holds a place, or waits for one.
bool has_live_pods(const Snapshot& seen);

}  // namespace sortie::kubernetes
