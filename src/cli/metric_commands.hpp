#pragma once

#include <vector>

#include "cli/command.hpp"

namespace sortie::cli {

/// metrics and report: the commands that read results out of a run's log.
std::vector<CommandSpec> metric_commands();

}  // namespace sortie::cli
