#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runs/report/sheet.hpp"

/// What a sweep's settings did to its objective. A job that was stopped early has trained for less long, so no average
/// counts it.
namespace sortie::report {

/// The scores of the jobs that share some values.
struct Pool {
  Value shared;  ///< by key
  std::size_t job_count = 0;
  std::vector<double> scores;

  [[nodiscard]] std::optional<double> mean() const;
  [[nodiscard]] std::optional<double> median() const;
  /// The sample's standard deviation.
  [[nodiscard]] std::optional<double> deviation() const;
};

/// In the order of their first jobs. A job whose values are still to be chosen is in none.
std::vector<Pool> pools_by(const Sheet& sheet, const Strings& keys);

/// A pool for each setting that ran with several seeds, best first. One that lacks a seed's score comes after those
/// that are whole. Empty unless a varied key is named like `seed`.
std::vector<Pool> pools_over_seeds(const Sheet& sheet);

}  // namespace sortie::report
