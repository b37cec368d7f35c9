#pragma once

#include <vector>

#include "cli/command.hpp"
#include "runs/group_draft.hpp"

namespace sortie::cli {

/// rerun and resume: the commands that start jobs from what a run has stored.
std::vector<CommandSpec> group_commands();

/// What `run`, `plan` and `check` do when the job stands for several, or must wait its turn.
Exit run_group(runs::JobSet job_set, bool detach, Engines& engines, Console& console);
Exit plan_group(runs::JobSet job_set, Engines& engines, Console& console);
Exit check_group(runs::JobSet job_set, bool online, Engines& engines, Console& console);

}  // namespace sortie::cli
