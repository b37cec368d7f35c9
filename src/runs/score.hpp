#pragma once

#include <optional>
#include <string>

#include "prepare/engines.hpp"
#include "runs/metrics/scanner.hpp"
#include "runs/record/run.hpp"

/// The one figure that `list` shows of a run. An ended job's is kept in its folder, so its log is read once.
namespace sortie::runs {

/// The last value of a job's objective.
struct Score {
  metrics::Objective objective;
  double value = 0;
};

/// Reads scores from the ends of logs. It asks engines for only a few logs in all, and for none after a failure.
class Scorer {
 public:
  explicit Scorer(Engines& engines) : engines_(engines) {}

  /// A sweep's is that of its best job. Empty when there is none, or when a log that is needed is out of `reach`.
  std::optional<Score> score_of(const Run& run, const Status& status, Reach reach);

 private:
  Engines& engines_;
  std::size_t logs_left_ = 20;
};

/// For a command that has just seen a run end: a later `list` will not reach its engine.
void keep_score(const Run& run, const Status& status, Engines& engines);

/// For a job that has ended, from all that its own `search` has found in its whole log.
void keep_score(const Run& job, const metrics::Search& search, const metrics::Measurements& found,
                const metrics::Readings& readings);

}  // namespace sortie::runs
