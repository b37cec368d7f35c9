#pragma once

#include <functional>

#include "aws/s3.hpp"
#include "engines/sagemaker/training_job_spec.hpp"
#include "job/node/node_spec.hpp"

namespace sortie::sagemaker {

/// Lists the local inputs and rule sources, in `facts.uploads`.
void list_uploads(const Job& job, const Estimator& estimator, Facts& facts, Findings& findings);

/// Puts inputs, code and our runner in S3. A job's code lies under its name, so before other code there is replaced,
/// `require_free_name` must throw if a job has that name.
void upload(aws::S3& s3, const TrainingJobSpec& spec, const node::NodeSpec& node,
            const std::function<void()>& require_free_name);

}  // namespace sortie::sagemaker
