#pragma once

#include <vector>

#include "cli/command.hpp"
#include "launch/draft.hpp"

namespace sortie::cli {

/// run, plan and check: the commands that take a job.
std::vector<CommandSpec> job_commands();

/// What `run` does with a job. `detach` wins over the job's `wait`.
Exit run_job(const launch::Request& request, bool detach, Console& console);
/// What `plan` does with a job.
Exit plan_job(const launch::Request& request, Console& console);

}  // namespace sortie::cli
