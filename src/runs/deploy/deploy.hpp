#pragma once

#include "runs/deploy/plan.hpp"

namespace sortie::deploy {

/// Repacks the model, creates the three resources and, with `wait`, waits until the endpoint serves. Returns the plan's
/// report with the endpoint's `status`.
///
/// After a failure or Ctrl-C it deletes what it has created before it throws. What it cannot delete is the further
/// finding `deploy.left-over`.
Value deploy(const Plan& plan, bool wait, sagemaker::Accesses& accesses);

}  // namespace sortie::deploy
