#pragma once

#include <vector>

#include "cli/command.hpp"

namespace sortie::cli {

/// init, resolve and schema: the commands about job files themselves.
std::vector<CommandSpec> file_commands();

}  // namespace sortie::cli
