#pragma once

#include <optional>
#include <string>
#include <vector>

#include "aws/session.hpp"
#include "engines/status.hpp"
#include "job/job.hpp"
#include "job/shape.hpp"

/// What the files of this engine share, and nothing else uses.
namespace sortie::batch {

// queue.cpp

/// The job's `queue`.
struct Queue {
  std::string name;
  int priority = 0;
  std::optional<std::string> share;
  std::optional<std::string> quota_share;
  std::optional<Seconds> timeout;
  Value retry;
  Named<std::string> tags;
};

std::vector<job::KeyGroup> keys();
Queue queue_of(const Job& job);

/// The body of SubmitServiceJob around a CreateTrainingJob body, less the client token. Reports Batch's limits.
Value service_job_request(const Job& job, Value training_request, Findings& findings);

// service_job.cpp: one Batch service job, as DescribeServiceJob tells of it.

/// By id or ARN. Empty when there is no such job: Batch forgets one about a week after its end.
std::optional<Value> describe_service_job(aws::Session& session, const std::string& id);

/// The summaries of the queue's jobs of exactly this name, newest first.
Value::List jobs_named(aws::Session& session, const std::string& queue, const std::string& name);

/// The job's status, from its description or its summary.
bool is_over(const Value& service_job);

/// The names of the attempts' training jobs, oldest first. Batch chooses them.
Strings attempts_of(const Value& description);

/// `training` is the status of the latest attempt's training job, where there is one.
Status status_of(const Value& description, const std::optional<Status>& training);

}  // namespace sortie::batch
