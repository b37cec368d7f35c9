#pragma once

#include <vector>

#include "cli/command.hpp"
#include "runs/group_draft.hpp"

namespace sortie::cli {

/// run, plan and check: the commands that take a job.
std::vector<CommandSpec> job_commands();

/// From JOB, OVERRIDE and the flags that go with them.
prepare::Request request_from(const Arguments& arguments);

/// `--allow`, and what was given for it.
Parameter allow_parameter();
Strings allowed_codes(const Arguments& arguments);
/// The job, or the first of a sweep. What looks like a secret in it is kept out of all that the console prints.
prepare::Draft make_draft(const prepare::Request& request, Engines& engines, Console& console);

/// What `run` does with a job. `detach` wins over the job's `wait`.
Exit run_job(const prepare::Request& request, bool detach, Console& console);
/// What `plan` does with a job.
Exit plan_job(const prepare::Request& request, Console& console);
/// The same for jobs that are already outlined.
Exit run_job_set(runs::JobSet job_set, bool detach, Engines& engines, Console& console);
Exit plan_job_set(runs::JobSet job_set, Engines& engines, Console& console);

}  // namespace sortie::cli
