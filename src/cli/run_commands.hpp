#pragma once

#include <vector>

#include "cli/command.hpp"

namespace sortie::cli {

/// status, logs, wait, stop and fetch: the commands that take one run.
std::vector<CommandSpec> run_commands();

}  // namespace sortie::cli
