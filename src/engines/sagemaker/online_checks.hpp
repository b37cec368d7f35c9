#pragma once

#include <functional>
#include <string>

#include "engines/sagemaker/access.hpp"
#include "engines/sagemaker/training_job_spec.hpp"

namespace sortie::sagemaker {

/// Runs one question to AWS. When it is denied or gets no answer, that is the note `online.unchecked` about `key`.
void try_to_check(const std::string& subject, const std::string& key, Findings& findings,
                  const std::function<void()>& ask);

/// IAM's description of a role, by name or ARN. Null after a finding, when there is no such role.
Value require_role(aws::Session& session, const std::string& role, Findings& findings);

/// Asks about the identity, role, buckets, inputs, image, secrets and quotas of a job. It changes nothing.
void check_online(Access& access, const TrainingJobSpec& spec, Findings& findings);

}  // namespace sortie::sagemaker
