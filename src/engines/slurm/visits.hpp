#pragma once

#include "engines/node_access.hpp"
#include "engines/slurm/login.hpp"

/// This engine's `NodeAccess`, through a further step of the job.
namespace sortie::slurm {

std::optional<Error> refusal_of_visits(const RunRef& run);
std::vector<Command> commands_for(const RunRef& run, const Visit& visit, Logins& logins);

}  // namespace sortie::slurm
