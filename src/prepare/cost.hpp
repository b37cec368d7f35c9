#pragma once

#include <optional>
#include <string>

#include "engines/engine.hpp"
#include "job/job.hpp"
#include "job/shape.hpp"
#include "aws/prices.hpp"
#include "runs/record/run.hpp"

namespace sortie::launch {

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
std::optional<Cost> cap_cost(Value& document, const Job& job, const Footprint& footprint, std::size_t sharers,
                             Prices& prices, Findings& findings);

/// Empty for a run that was planned without a price.
std::optional<double> cost_so_far(const Run& run, const Status& status);

}  // namespace sortie::launch
