#pragma once

#include "prepare/engines.hpp"
#include "runs/deploy/plan.hpp"
#include "runs/deploy/record.hpp"
#include "runs/record/run.hpp"

namespace sortie::deploy {

/// The order that serves a run's model, with its code, role, versions and network, but with no instance type yet.
/// `job_changes` are merged over the run's job first; with `framework: none` its image serves, without any code. An
/// input Error unless the run has ended with a model. `engines` must outlive the order.
Order order_for(const Run& whole, const Value& job_changes, Engines& engines, sagemaker::Accesses& accesses);

/// Repacks the model as `plan.archive`, which must be set. `before_upload` is called once its files are gathered.
void upload_archive(aws::S3& s3, const Plan& plan, const std::function<void()>& before_upload = {});

/// Repacks the model, creates the three resources and, with `wait`, waits until the endpoint serves. Returns the plan's
/// report with the endpoint's `status`.
///
/// After a failure or Ctrl-C it deletes what it has created before it throws. What it cannot delete is the further
/// finding `deploy.left-over`.
Value deploy(const Plan& plan, bool wait, sagemaker::Accesses& accesses);

/// The repacked model's S3 metadata holds its deployment's id under this name.
inline constexpr std::string_view owner_metadata = "sortie-deployment";

bool owns_archive(aws::S3& s3, const Record& record);

/// Deletes what the record's deployment created, and nothing else, the endpoint first. Then it forgets the record.
/// Returns `{kind, name}` for each thing deleted.
Value take_down(sagemaker::Access& aws, Record& record);

/// `deploy --delete`. The reference is as for `records_of`.
Value delete_deployment(const std::string& reference, sagemaker::Accesses& accesses);

}  // namespace sortie::deploy
