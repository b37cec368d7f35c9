#pragma once

#include <string>

#include "core/base/text.hpp"
#include "job/job.hpp"

namespace sortie::engines {

/// The Elastic Fabric Adapters of each node, by `instance_type`. 0 when the job names no type or the catalog lacks it.
int efa_interfaces(const Job& job);

/// NCCL and EFA settings for several AWS nodes of a cluster, for `Placement::environment`. Empty for one node, and
/// without an `instance_type`: other clusters have networks of their own. `with_efa` is false when the nodes are not
/// given their adapters.
Named<std::string> fabric_variables(const Job& job, bool with_efa = true);

}  // namespace sortie::engines
