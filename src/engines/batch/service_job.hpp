#pragma once

#include <optional>
#include <string>

#include "aws/session.hpp"
#include "engines/status.hpp"

/// One Batch service job, as DescribeServiceJob tells of it.
namespace sortie::batch {

/// By id or ARN. Empty when there is no such job: Batch forgets one about a week after its end.
std::optional<Value> describe_service_job(aws::Session& session, const std::string& id);

/// The summaries of the queue's jobs of exactly this name, newest first.
Value::List jobs_named(aws::Session& session, const std::string& queue, const std::string& name);

/// Of a description or a summary.
bool is_over(const Value& service_job);

/// The names of the attempts' training jobs, oldest first. Batch chooses them.
Strings attempts_of(const Value& description);

/// `training` is the status of the latest attempt's training job, where there is one.
Status status_of(const Value& description, const std::optional<Status>& training);

}  // namespace sortie::batch
