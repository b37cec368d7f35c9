#pragma once

#include <string_view>

#include "engines/sagemaker/training_job_spec.hpp"

/// What the image's sagemaker-training toolkit can and cannot do.
namespace sortie::sagemaker {

/// Picks the runner. When that is the toolkit, what it cannot do is an error, and what it would change a warning.
RunnerChoice choose_runner(const TrainingJobSpec& spec, Findings& findings);

/// Whether the entry of `HyperParameters` or `Environment` is within SageMaker's limits. `map` is the job's key for it.
bool fits_request(std::string_view map, const Value::Entry& entry);

}  // namespace sortie::sagemaker
