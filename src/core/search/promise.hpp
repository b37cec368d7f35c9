#pragma once

#include <optional>
#include <span>

#include "core/search/gaussian_process.hpp"
#include "core/search/proposer.hpp"

namespace sortie::search {

/// How much a trial at some point is worth: the gain over the best so far that can be expected, if it does not fail.
class Promise {
 public:
  /// At least two of the trials have different losses.
  Promise(const Cube& cube, std::span<const Trial> trials, Aim aim);

  /// As logarithms, since most points promise less than a `double` can hold.
  [[nodiscard]] Eigen::ArrayXd at(const std::vector<Point>& points) const;

 private:
  GaussianProcess loss_;
  std::optional<GaussianProcess> success_;  ///< above 0 where trials succeed; empty while none has failed
  double to_beat_ = 0;
};

}  // namespace sortie::search
