#pragma once

#include <vector>

#include "cli/command.hpp"
#include "runs/group_draft.hpp"

namespace sortie::cli {

/// run, plan and check: the commands that take a job.
std::vector<CommandSpec> job_commands();

/// From JOB, OVERRIDE and the flags that go with them.
launch::Request request_from(const Arguments& arguments);

/// `--allow`, and what was given for it.
Parameter allow_parameter();
Strings allowed_codes(const Arguments& arguments);
/// The job, or the first of a sweep. What looks like a secret in it is kept out of all that the console prints.
launch::Draft make_draft(const launch::Request& request, launch::Backends& backends, Console& console);

/// What `run` does with a job. `detach` wins over the job's `wait`.
Exit run_job(const launch::Request& request, bool detach, Console& console);
/// What `plan` does with a job.
Exit plan_job(const launch::Request& request, Console& console);
/// The same for jobs that are already outlined.
Exit run_outline(launch::Outline outline, bool detach, launch::Backends& backends, Console& console);
Exit plan_outline(launch::Outline outline, launch::Backends& backends, Console& console);

}  // namespace sortie::cli
