#pragma once

#include <vector>

#include "cli/command.hpp"

namespace sortie::cli {

/// list and clean: the commands over all runs.
std::vector<CommandSpec> store_commands();

}  // namespace sortie::cli
