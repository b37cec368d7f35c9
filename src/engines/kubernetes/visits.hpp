#pragma once

#include "engines/node_access.hpp"

/// This engine's `NodeAccess`, through `kubectl exec`.
namespace sortie::kubernetes {

std::optional<Error> refusal_of_visits(const RunRef& run);
std::vector<Command> commands_for(const RunRef& run, const Visit& visit);

}  // namespace sortie::kubernetes
