#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/search/space.hpp"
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
    /// Where an adaptive search has put a trial. Until it has chosen that, `varied` lacks the open keys.
    std::optional<search::Point> point;
  };

  bool is_sweep = false;
  std::optional<int> max_parallel;
  Strings after;
  std::optional<search::Space> search;
  bool stops_early = false;
  std::vector<GroupJob> members;
  std::size_t choices_read = 0;  ///< in bytes of search.jsonl

  /// `run` must be a group.
  static Group open(const Run& run);
  /// Writes campaign.jsonl in a folder.
  void write(const fs::path& folder) const;

  /// Whether a trial's values are still to be chosen.
  [[nodiscard]] bool is_undecided(std::size_t index) const { return search && !members[index].point; }
  /// Appends a trial's values and jobs to search.jsonl. They are on disk before this returns, and so before it is sent.
  void record_choice(const Run& run, std::size_t index) const;
  /// Takes in the choices that have been recorded since this was opened.
  void read_choices(const Run& run);
};

/// Whether a job was stopped by its sweep, for trailing the others.
inline bool was_stopped_early(const Status& status) { return status.details["early"].boolean(); }

}  // namespace sortie
