#pragma once

#include "cli/command.hpp"
#include "runs/job_set.hpp"

/// What other commands share with `run`, `plan` and `check`.
namespace sortie::cli {

/// From JOB, OVERRIDE and the flags that go with them.
prepare::Request request_from(const Arguments& arguments);

/// `--allow`, and what was given for it.
Parameter allow_parameter();
Strings allowed_codes(const Arguments& arguments);

/// A plan for people: a summary, then all that the engine is sent.
std::string plan_text(const prepare::Prepared& prepared);
void print_findings(const Findings& findings, Console& console);

/// What `run` does. `detach` wins over the jobs' `wait`.
Exit run_jobs(const runs::JobSet& jobs, bool detach, Engines& engines, Console& console);
/// What `plan` does.
Exit plan_jobs(const runs::JobSet& jobs, Engines& engines, Console& console);

}  // namespace sortie::cli
