#pragma once

#include <vector>

#include "cli/command.hpp"
#include "prepare/engines.hpp"

namespace sortie::cli {

/// status, logs, wait, stop and fetch: the commands that take one run.
std::vector<CommandSpec> run_commands();

/// RUN, then a command's `own` parameters, then those that say where to look for RUN.
std::vector<Parameter> run_parameters(std::vector<Parameter> own = {});
Run run_from(const Arguments& arguments, Engines& engines);
/// What `--node` names.
std::optional<int> rank_from(const Arguments& arguments, const Run& run);

}  // namespace sortie::cli
