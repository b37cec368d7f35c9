#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engines/engine.hpp"
#include "runs/record/run.hpp"

namespace sortie {

/// A run of runs: a sweep, a job with fallbacks, or one that waits for others. Every job that it may start has its id
/// from the outset, and that run's folder shows whether it was started, so whoever takes the group up starts none
/// twice.
struct Group {
  struct Alternative {
    std::string id;
    std::string name;
    std::string backend;
    std::optional<Seconds> max_pending;
    std::string job;  ///< its job.json, as text: a large sweep has many
    Demand demand;
  };
  /// One job, and the ways in which it may run, in the order in which they are tried.
  struct GroupJob {
    Value varied;
    std::vector<Alternative> alternatives;
  };

  bool is_sweep = false;
  std::optional<int> max_parallel;
  Strings after;
  std::vector<GroupJob> members;

  /// `run` must be a group.
  static Group open(const Run& run);
  /// Writes campaign.jsonl in a folder.
  void write(const fs::path& folder) const;
};

}  // namespace sortie
