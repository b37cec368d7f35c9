#pragma once

#include <vector>

#include "cli/command.hpp"

namespace sortie::cli {

/// deploy and invoke.
std::vector<CommandSpec> deploy_commands();

/// For a deployment, which must not be left half made: from now on SIGTERM and SIGHUP count as Ctrl-C, and a closed
/// pipe ends nothing.
void take_any_end_as_ctrl_c();

}  // namespace sortie::cli
