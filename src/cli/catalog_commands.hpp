#pragma once

#include <vector>

#include "cli/command.hpp"

namespace sortie::cli {

/// images and instances: look-ups in the catalog.
std::vector<CommandSpec> catalog_commands();

}  // namespace sortie::cli
