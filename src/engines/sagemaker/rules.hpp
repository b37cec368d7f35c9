#pragma once

#include <functional>
#include <string>

#include "engines/sagemaker/access.hpp"
#include "engines/sagemaker/training_job_spec.hpp"
#include "job/rules/rule.hpp"

namespace sortie::sagemaker {

using SpecRule = rules::Rule<TrainingJobSpec>;

/// Instances, data, spot, the network and the runner.
void check_estimator(const TrainingJobSpec& spec, Findings& findings);
/// The distributions and Training Compiler.
void check_distribution(const TrainingJobSpec& spec, Findings& findings);
/// The API's own limits and patterns.
void check_limits(const TrainingJobSpec& spec, Findings& findings);

/// Letters, digits and inner hyphens.
bool is_resource_name(std::string_view name);
bool is_role_arn(std::string_view arn);

/// Reports an amount outside a row of the catalog's limits. `unit` is plural: "characters", "tags".
void check_limit(const std::string& key, std::int64_t amount, std::string_view unit, std::string_view limit,
                 rules::Report& report);
/// The rules for one AWS tag, which Batch passes on to SageMaker.
void check_tags(const std::string& key, const Named<std::string>& tags, rules::Report& report);

// quotas.cpp

/// Reports each quota of the account that is too small for the job, even when nothing else runs.
void check_quotas(Access& access, const TrainingJobSpec& spec, Findings& findings);

/// `aws.quota`, from the words of ResourceLimitExceeded. Its cause is `no_room` when the job would fit the quota alone.
Error refusal_by_quota(const std::string& words, const std::string& region);

// online_checks.cpp

/// Runs one question to AWS. When it is denied or gets no answer, that is the note `online.unchecked` about `key`.
void try_to_check(const std::string& subject, const std::string& key, Findings& findings,
                  const std::function<void()>& ask);

/// IAM's description of a role, by name or ARN. Null after a finding, when there is no such role.
Value require_role(Access& access, const std::string& role, Findings& findings);

/// Asks about the identity, role, buckets, inputs, image, secrets and quotas of a job. It changes nothing.
void check_online(Access& access, const TrainingJobSpec& spec, Findings& findings);

}  // namespace sortie::sagemaker
