#pragma once

#include "aws/session.hpp"
#include "engines/sagemaker/training_job_spec.hpp"

/// A secret read on this machine waits in an SSM SecureString parameter, from which the node runner fetches it.
namespace sortie::sagemaker {

/// node.json's `aws_secrets`: where the runner finds each secret.
Value secret_sources(const TrainingJobSpec& spec);

/// The parameters that this run may create.
Strings secret_parameters(const TrainingJobSpec& spec);

void store_secrets(aws::Session& session, const std::string& run_id, const Named<std::string>& values);

/// A parameter that is not there is fine.
void remove_secrets(aws::Session& session, const Strings& parameters);

}  // namespace sortie::sagemaker
