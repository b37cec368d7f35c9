#pragma once

#include <vector>

#include "prepare/engines.hpp"

namespace sortie::runs {

struct CleanRequest {
  /// When some are named, only they go, and the cache stays.
  std::vector<Run> runs;
  Seconds older_than{};
  bool checkpoints_too = false;
};

/// What a cleaning would remove.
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

}  // namespace sortie::runs
