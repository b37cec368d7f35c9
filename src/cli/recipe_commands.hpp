#pragma once

#include <vector>

#include "cli/command.hpp"

namespace sortie::cli {

/// `recipes list` and `recipes show`.
std::vector<CommandSpec> recipe_commands();

}  // namespace sortie::cli
