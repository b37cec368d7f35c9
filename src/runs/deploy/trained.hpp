#pragma once

#include "prepare/engines.hpp"
#include "runs/deploy/plan.hpp"

namespace sortie::deploy {

/// The order that serves a run's model, with its code, role, versions and network, but with no instance type yet.
/// `job_changes` are merged over the run's job first; with `framework: none` its image serves, without any code. An
/// input Error unless the run has ended with a model. `engines` must outlive the order.
Order order_for(const Run& whole, const Value& job_changes, Engines& engines, sagemaker::Accesses& accesses);

}  // namespace sortie::deploy
