#pragma once

#include <vector>

#include "cli/command.hpp"

namespace sortie::cli {

/// `completion` and `manual`, and the hidden `complete` that the completion scripts call.
std::vector<CommandSpec> shell_commands();

}  // namespace sortie::cli
