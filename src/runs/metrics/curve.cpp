#include "runs/metrics/curve.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace sortie::metrics {

Curve curve_of(const Readings& readings, std::size_t series, std::size_t most_points) {
  Curve curve{.count = readings.count(series)};
  const std::size_t stretch = curve.count <= most_points ? 1 : ((2 * curve.count) / most_points) + 1;
  Curve::Point low;
  Curve::Point high;
  Curve::Point broken;
  std::size_t place = 0;
  std::size_t left = stretch;
  readings.for_each(series, [&](const Reading& reading) {
    const Curve::Point point{++place, reading};
    if (!std::isfinite(reading.value)) {
      broken = point;
    } else {
      if (low.place == 0 || reading.value < low.reading.value) low = point;
      if (high.place == 0 || reading.value > high.reading.value) high = point;
    }
    if (place == 1 || place == curve.count) curve.points.push_back(point);
    if (--left > 0 && place < curve.count) return;
    left = stretch;
    for (Curve::Point* kept : {&low, &high, &broken}) {
      if (kept->place > 0) curve.points.push_back(std::exchange(*kept, {}));
    }
  });
  std::ranges::sort(curve.points, {}, &Curve::Point::place);
  curve.points.erase(std::ranges::unique(curve.points, {}, &Curve::Point::place).begin(), curve.points.end());
  for (const auto& point : curve.points) {
    const double value = point.reading.value;
    if (!std::isfinite(value)) continue;
    curve.lowest = std::min(value, curve.lowest.value_or(value));
    curve.highest = std::max(value, curve.highest.value_or(value));
  }
  return curve;
}

std::string short_number(double value) {
  const bool is_large = std::abs(value) >= 1e4 && std::abs(value) < 1e12;
  return is_large ? fmt::format("{:.0f}", value) : fmt::format("{:.5g}", value);
}

}  // namespace sortie::metrics
