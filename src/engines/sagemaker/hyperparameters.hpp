#pragma once

#include "engines/sagemaker/training_job_spec.hpp"

namespace sortie::sagemaker {

/// The `sagemaker_*` values that tell the image's libraries of the distribution and the compiler.
Value framework_parameters(const TrainingJobSpec& spec);

/// The request's `HyperParameters` as the SDK makes them: its own first, then the user's, each as text.
Value encoded_hyperparameters(const TrainingJobSpec& spec);

/// The instance groups that run the distribution. A job's only group is implied.
Strings distribution_groups(const TrainingJobSpec& spec);

}  // namespace sortie::sagemaker
