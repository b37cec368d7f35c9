#pragma once

#include <vector>

#include "cli/command.hpp"

namespace sortie::cli {

/// list, diff and clean: the commands over several runs.
std::vector<CommandSpec> store_commands();

}  // namespace sortie::cli
