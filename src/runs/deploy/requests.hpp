#pragma once

#include "runs/deploy/plan.hpp"

namespace sortie::deploy {

/// The container's variables: the user's, and those that tell a framework's server where its script is.
Value environment_of(const Deployment& deployment);

/// The bodies of CreateModel, CreateEndpointConfig and CreateEndpoint, as SDK 2.245 sends them. `defaults` are the
/// SDK's defaults files, which may have tags for each.
Value requests_of(const Plan& plan, const Value& defaults);

}  // namespace sortie::deploy
