#include "runs/metrics/curve.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace sortie::metrics {
namespace {

/// Makes a curve of readings whose count is known.
class Thinner {
 public:
  Thinner(std::size_t count, std::size_t most_points)
      : curve_{.count = count}, stretch_(count <= most_points ? 1 : ((2 * count) / most_points) + 1) {}

  void add(const Reading& reading) {
    const Curve::Point point{++place_, reading};
    if (!std::isfinite(reading.value)) {
      if (broken_.place == 0) broken_ = point;
    } else {
      if (low_.place == 0 || reading.value < low_.reading.value) low_ = point;
      if (high_.place == 0 || reading.value > high_.reading.value) high_ = point;
    }
    if (place_ == 1 || place_ == curve_.count) curve_.points.push_back(point);
    if (place_ % stretch_ != 0 && place_ < curve_.count) return;
    for (Curve::Point* kept : {&low_, &high_, &broken_}) {
      if (kept->place > 0) curve_.points.push_back(std::exchange(*kept, {}));
    }
  }

  Curve finish() && {
    auto& points = curve_.points;
    std::ranges::sort(points, {}, &Curve::Point::place);
    points.erase(std::ranges::unique(points, {}, &Curve::Point::place).begin(), points.end());
    for (const auto& point : points) {
      const double value = point.reading.value;
      if (!std::isfinite(value)) continue;
      curve_.lowest = std::min(value, curve_.lowest.value_or(value));
      curve_.highest = std::max(value, curve_.highest.value_or(value));
    }
    return std::move(curve_);
  }

 private:
  Curve curve_;
  std::size_t stretch_;
  std::size_t place_ = 0;
  Curve::Point low_;
  Curve::Point high_;
  Curve::Point broken_;
};

}  // namespace

Curve curve_of(const Readings& readings, std::size_t series, std::size_t most_points) {
  Thinner thinner(readings.count(series), most_points);
  readings.for_each(series, [&](const Reading& reading) { thinner.add(reading); });
  return std::move(thinner).finish();
}

std::vector<Curve> curves_by_node(const Readings& readings, std::size_t series, std::size_t most_points) {
  constexpr std::size_t fewest_points = 8;
  const auto counts = readings.counts_by_node(series);
  std::map<int, Thinner> thinners;
  for (const auto& [node, count] : counts)
    thinners.try_emplace(node, count, std::max(fewest_points, most_points / counts.size()));
  readings.for_each(series, [&](const Reading& reading) { thinners.at(reading.node).add(reading); });
  std::vector<Curve> curves;
  curves.reserve(thinners.size());
  for (auto& [node, thinner] : thinners) curves.push_back(std::move(thinner).finish());
  return curves;
}

std::string short_number(double value) {
  const bool is_large = std::abs(value) >= 1e4 && std::abs(value) < 1e12;
  return is_large ? fmt::format("{:.0f}", value) : fmt::format("{:.5g}", value);
}

}  // namespace sortie::metrics
