#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/time.hpp"
#include "core/config/value.hpp"

namespace sortie::kubernetes {

/// A job and its pods as the cluster showed them at one moment.
struct Snapshot {
  Value job;                ///< null when it is gone
  std::vector<Value> pods;  ///< the oldest first
  Time time = now();        ///< when the look began
};

/// The condition of that type, if it is true. Else null.
const Value& condition(const Value& object, std::string_view type);

/// Empty for Ray's head and workers: a RayJob's one log is its submitter's.
std::optional<int> rank_of(const Value& pod, const Value& job);

/// The statuses of its init containers, and last that of its training container. Sidecars are left out.
std::vector<Value> containers_of(const Value& pod);

/// Whether it has ended, and holds nothing on a machine.
bool is_finished(const Value& pod);
/// Whether it is being taken away, or has been, so that its end says nothing about the job.
bool is_evicted(const Value& pod);
/// Whether a Job made it in the place of a pod that was taken away, which may have left no other trace.
bool is_replacement(const Value& pod, const Value& job);

}  // namespace sortie::kubernetes
