#pragma once

#include "prepare/stages.hpp"
#include "runs/job_set.hpp"

namespace sortie::runs {

struct RerunOptions {
  std::optional<std::string> on;
  Strings overrides;
  Strings allow;
  bool keep_checkpoints = false;
  bool failed_only = false;
};

/// The stored job and code of a run, or of each job of a sweep, to be started again under new names.
JobSet job_set_to_rerun(const Run& run, const RerunOptions& options, Engines& engines);

/// A stored job holds the results of its `${...}`, so an override of a key that others were made of would not reach
/// them. This adds an error to the request for each such override, and drops the references of keys that are set anew.
/// `stored` is the job.json of which the request was made.
void report_stale_values(prepare::Request& request, const Value& stored);

}  // namespace sortie::runs
