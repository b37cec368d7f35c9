#pragma once

#include <optional>
#include <string>
#include <vector>

#include "prepare/engines.hpp"
#include "runs/record/run.hpp"

namespace sortie::runs {

struct CleanRequest {
  /// When some are named, only they go, and the cache stays.
  std::vector<Run> runs;
  Seconds older_than{};
  bool checkpoints_too = false;
};

/// What `clean` would remove.
struct Cleaning {
  std::vector<Run> runs;
  Named<std::string> spared;        ///< the ids of runs that are old enough and stay, each with the reason
  std::vector<fs::path> leftovers;  ///< cache entries, abandoned drafts, and checkpoints kept earlier
  bool checkpoints_too = false;
};

/// Chooses only runs that are known to have ended and that no other run needs; naming another is an input Error. A run
/// with the only copy of its results goes only when it is named.
Cleaning plan_cleaning(const CleanRequest& request, Engines& engines, Findings& findings);

/// Returns the checkpoint folders that were kept. A run whose engine cannot be reached stays, with a finding.
std::vector<fs::path> clean(Cleaning& cleaning, Engines& engines, Findings& findings);

/// What the runs that stay need of those that `clean` might remove. A job names another run by its id, or by a path
/// that holds the id.
class Needs {
 public:
  /// `staying` has the jobs of groups too.
  Needs(const std::vector<Run>& staying, Engines& engines);

  /// Who needs the run with this id and what for, if anybody does.
  [[nodiscard]] std::optional<std::string> of(const std::string& id) const;

 private:
  struct Need {
    Run run;
    std::string text;        ///< that may hold other runs' ids
    bool ends_with_the_run;  ///< false for checkpoints, which outlast their job
  };

  void add(const Run& run);

  Engines& engines_;
  std::vector<Need> needs_;
};

}  // namespace sortie::runs
