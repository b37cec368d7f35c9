#pragma once

#include "engines/sagemaker/training_job_spec.hpp"
#include "job/node/node_spec.hpp"

namespace sortie::sagemaker {

/// The body of CreateTrainingJob. Under the toolkit it equals the SDK's.
Value request_of(const TrainingJobSpec& spec, const node::NodeSpec& node, Findings& findings);

}  // namespace sortie::sagemaker
