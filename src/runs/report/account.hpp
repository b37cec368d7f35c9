#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engines/status.hpp"
#include "job/mask.hpp"
#include "job/metrics/definitions.hpp"
#include "runs/metrics/curve.hpp"

namespace sortie::report {

/// All that a report tells of one job.
struct JobAccount {
  std::size_t index = 0;
  std::string id;
  std::string name;
  std::string backend;
  Status status;
  std::optional<Time> sent;
  std::optional<double> cost;  ///< in USD
  Value varied;
  Named<metrics::Curve> curves;
  Named<std::string> log_ends;  ///< by node
  Strings notes;

  /// Null when the metric has no value.
  [[nodiscard]] const metrics::Curve* curve(std::string_view metric) const;
};

/// All that a report tells of a run or a sweep.
struct Account {
  std::string id;
  std::string name;
  bool is_sweep = false;
  Status status;
  Time created;
  Time written;
  std::optional<double> cost;
  std::optional<double> worst_cost;
  Value job;  ///< the keys that all its jobs share
  Strings metrics;
  std::optional<metrics::Objective> objective;
  std::vector<JobAccount> jobs;
  job::Mask mask;
};

struct Ranked {
  const JobAccount* job = nullptr;
  double score = 0;
};

/// Best first, with jobs that were stopped early last. A job that failed, or whose score is not finite, has no rank.
std::vector<Ranked> ranking(const Account& account);

}  // namespace sortie::report
