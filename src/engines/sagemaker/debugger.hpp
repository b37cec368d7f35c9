#pragma once

#include "engines/sagemaker/training_job_spec.hpp"

namespace sortie::sagemaker {

bool has_profiler(const TrainingJobSpec& spec);

/// Adds the fields for Debugger, Profiler, their rules and TensorBoard.
void add_debugging(const TrainingJobSpec& spec, Value& request);
void check_debugging(const TrainingJobSpec& spec, Findings& findings);

/// The rules' own source files that lie on this machine, by key.
Named<WrittenPath> local_rule_sources(const Estimator& estimator);

}  // namespace sortie::sagemaker
