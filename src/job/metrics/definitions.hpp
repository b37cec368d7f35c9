#pragma once

#include <optional>
#include <string>

#include "core/base/finding.hpp"
#include "core/base/text.hpp"
#include "job/shape.hpp"

namespace sortie::metrics {

job::KeyGroup keys();

/// A regular expression for each name. Several with one name feed one metric.
using Definitions = Named<std::string>;

Definitions definitions_in(const Value& job);
/// The names of the metrics, in order and without repeats.
Strings names_of(const Definitions& definitions);

/// The metric by which a sweep's jobs are ranked.
struct Objective {
  std::string metric;
  bool maximizes = false;
  bool by_best = false;  ///< a job's best reading counts, and not its last
};

std::optional<Objective> objective_in(const Value& job);
/// The first metric whose name says which way is better, such as `loss`. One of held-out data comes before others.
std::optional<Objective> likely_objective(const Strings& names);

void check_definitions(const Value& job, Findings& findings);

}  // namespace sortie::metrics
