#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runs/metrics/readings.hpp"

namespace sortie::metrics {

/// A metric of one job, thinned for drawing.
struct Curve {
  struct Point {
    std::size_t place = 0;  ///< among all readings, from 1
    Reading reading;
  };

  std::vector<Point> points;
  std::size_t count = 0;
  /// Of the finite values.
  std::optional<double> lowest;
  std::optional<double> highest;

  [[nodiscard]] std::optional<double> last() const {
    return points.empty() ? std::nullopt : std::optional(points.back().reading.value);
  }
};

/// Keeps about `most_points`: the first, the last, and of each stretch between them the lowest, the highest and one
/// that is not finite. So no spike is lost.
Curve curve_of(const Readings& readings, std::size_t series, std::size_t most_points);
/// A curve for each node that has readings, in the nodes' order. They share `most_points`.
std::vector<Curve> curves_by_node(const Readings& readings, std::size_t series, std::size_t most_points);

/// For people: five digits at most, but a whole number such as a step in full.
std::string short_number(double value);

}  // namespace sortie::metrics
