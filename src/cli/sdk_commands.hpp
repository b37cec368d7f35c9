#pragma once

#include <vector>

#include "cli/command.hpp"

namespace sortie::cli {

/// The hidden command through which the Python package reaches AWS.
std::vector<CommandSpec> sdk_commands();

}  // namespace sortie::cli
