#pragma once

#include <span>
#include <string>

#include "cli/command.hpp"

namespace sortie::cli {

/// sortie(1), in roff.
std::string manual_page(std::span<const CommandSpec> commands);

}  // namespace sortie::cli
