#pragma once

#include <optional>
#include <string>

#include "aws/prices.hpp"
#include "engines/engine.hpp"
#include "job/job.hpp"
#include "job/shape.hpp"

namespace sortie::prepare {

job::KeyGroup cost_keys();

/// In USD.
struct Cost {
  double per_hour = 0;          ///< of all the job's nodes
  std::optional<double> worst;  ///< empty for a job without a time limit
  bool shortens_run = false;
};

std::string describe(const Cost& cost);

/// What the job may cost; empty without a price. Under `max_cost` it lowers `max_run` in `document`, of which `job` is
/// a look, so that the engine itself enforces the cap. `sharers` jobs each get an equal part of it.
std::optional<Cost> cap_cost(Value& document, const Job& job, const Billing& billing, std::size_t sharers,
                             aws::Prices& prices, Findings& findings);

}  // namespace sortie::prepare
