#pragma once

#include <expected>
#include <functional>

#include "job/mask.hpp"
#include "runs/job_set.hpp"

/// `check`, `plan` and `run`, for the command line and the library alike. Each tells `mask` of a job's secrets as soon
/// as the job is read, so that the caller can keep them out of all that it shows, errors included.
namespace sortie::api {

struct Outcome {
  Value plan;  ///< as `--json` prints it, less the findings of the whole set
  Findings findings;
  std::optional<double> total_cost;  ///< at worst; empty for a lone job, and when any job has no price
};

struct CheckOptions {
  bool online = false;
  bool with_plan = false;   ///< whether `Outcome::plan` is wanted, which is large for a sweep
  runs::JobVisitor on_job;  ///< sees each job once it is checked; may be empty
};

Outcome check(const runs::JobSet& jobs, const CheckOptions& options, job::Mask& mask, Engines& engines);
Outcome plan(const runs::JobSet& jobs, job::Mask& mask, Engines& engines);

struct RunEvents {
  /// The jobs have no errors, and will be submitted.
  std::function<void(const Findings&)> on_accepted;
  /// The run exists, and outlasts an error from here on. May be empty.
  std::function<void(const Run&)> on_recorded;
};

struct Started {
  Run run;
  bool wait = true;  ///< whether all the jobs ask for `wait`
  bool logs = true;  ///< and for `logs`; never for a sweep
};

/// Submits the jobs that are due. When any has errors, nothing is uploaded or submitted.
std::expected<Started, Outcome> run(const runs::JobSet& jobs, const RunEvents& events, job::Mask& mask,
                                    Engines& engines);

/// The `findings` of the JSON output.
Value findings_value(const Findings& findings);
Value with_findings(Value plan, const Findings& findings);

}  // namespace sortie::api
