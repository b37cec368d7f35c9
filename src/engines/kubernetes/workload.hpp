#pragma once

#include "engines/engine.hpp"
#include "engines/kubernetes/layout.hpp"
#include "job/node/node_spec.hpp"

namespace sortie::kubernetes {

/// The Job, PyTorchJob, HyperPodPyTorchJob or RayJob, with the user's patch.
Value workload(const Layout& layout, const node::NodeSpec& node);

/// `apiVersion`, `kind` and `metadata` of one of the run's objects.
Value new_object(const Layout& layout, std::string_view api_version, std::string_view kind, const std::string& name);

Billing billing_of(const Job& job);

/// Processes on each node, as far as the plan can tell.
int processes_on_a_node(const Layout& layout);

}  // namespace sortie::kubernetes
