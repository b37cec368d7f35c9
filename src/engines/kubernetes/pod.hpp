#pragma once

#include <optional>

#include "engines/kubernetes/layout.hpp"
#include "job/node/node_spec.hpp"

namespace sortie::kubernetes {

inline constexpr std::string_view gpu_resource = "nvidia.com/gpu";
inline constexpr std::string_view efa_resource = "vpc.amazonaws.com/efa";

/// What each node asks for: the instance type's devices, and `kubernetes.resources` over them.
Value requests_of(const Layout& layout);

/// How long a pod may stay after its deletion.
Seconds termination_grace(const Layout& layout);

/// The job's labels and the run's.
Value labels_of(const Layout& layout);

/// The template of a node's pod. `requests` are its training container's.
Value node_pod(const Layout& layout, const node::NodeSpec& node, const Value& requests);

/// The template of the pod that hands a RayJob to its cluster, and prints the driver's log.
Value submitter_pod(const Layout& layout);

/// What starts the runner in a pod.
Strings runner_command(const node::NodeSpec& node);

}  // namespace sortie::kubernetes
