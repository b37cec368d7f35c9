#pragma once

#include <vector>

#include "cli/command.hpp"
#include "runs/group_draft.hpp"

namespace sortie::cli {

/// rerun and resume: the commands that start jobs from what a run has stored.
std::vector<CommandSpec> campaign_commands();

/// What `run`, `plan` and `check` do when the job stands for several, or must wait its turn.
Exit run_campaign(launch::Outline outline, bool detach, launch::Backends& backends, Console& console);
Exit plan_campaign(launch::Outline outline, launch::Backends& backends, Console& console);
Exit check_campaign(launch::Outline outline, bool online, launch::Backends& backends, Console& console);

}  // namespace sortie::cli
