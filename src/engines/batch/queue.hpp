#pragma once

#include <optional>
#include <string>
#include <vector>

#include "job/job.hpp"
#include "job/shape.hpp"

namespace sortie::batch {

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

}  // namespace sortie::batch
