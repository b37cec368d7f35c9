#pragma once

#include "engines/sagemaker/training_job_spec.hpp"
#include "job/node/node_spec.hpp"

namespace sortie::sagemaker {

/// The time that SageMaker allows between SIGTERM and SIGKILL.
inline constexpr Seconds stop_grace{120};

/// What each node runs. Under the toolkit it only describes the job: node.json is not sent.
node::NodeSpec node_of(const TrainingJobSpec& spec);

}  // namespace sortie::sagemaker
