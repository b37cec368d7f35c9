#include "core/search/space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace sortie::search {
namespace {

double rounded(double value, double low, double high) {
  constexpr double most_digits = 17;
  const double shared_digits = std::max(0.0, std::round(std::log10(std::max(-low, high) / (high - low))));
  const std::string text = fmt::format("{:.{}g}", value, static_cast<int>(std::min(5 + shared_digits, most_digits)));
  return std::clamp(std::strtod(text.c_str(), nullptr), low, high);
}

}  // namespace

Side Dimension::side() const {
  const double levels = scale == Scale::choice    ? static_cast<double>(values.size())
                        : scale == Scale::integer ? values.back().number() - values.front().number() + 1
                                                  : 0;
  return {levels, scale != Scale::choice, is_open};
}

Value Dimension::value_at(double place) const {
  const double low = values.front().number();
  const double high = values.back().number();
  const Side own = side();
  const double level = std::floor(own.snap(place) * own.levels);
  if (scale == Scale::choice) return values[static_cast<std::size_t>(level)];
  Value value = scale == Scale::integer ? Value(values.front().integer() + static_cast<std::int64_t>(level))
                : scale == Scale::log   ? rounded(std::exp(std::lerp(std::log(low), std::log(high), place)), low, high)
                                        : rounded(std::lerp(low, high, place), low, high);
  value.place(position);
  return value;
}

Cube Space::cube() const {
  Cube sides(dimensions.size());
  std::ranges::transform(dimensions, sides.begin(), &Dimension::side);
  return sides;
}

Value Space::values_at(const Point& point) const {
  Value values = Value::map();
  for (const Dimension& each : dimensions) values.set({each.key, each.value_at(point[values.size()]), each.position});
  return values;
}

std::vector<Point> Space::extremes() const {
  std::size_t count = 0;
  for (const Dimension& each : dimensions) count = std::max(count, each.values.size());
  std::vector<Point> points(count);
  for (std::size_t at = 0; at < count; ++at) {
    for (const Dimension& each : dimensions) {
      const auto which = static_cast<double>(at % each.values.size());
      points[at].push_back(each.scale == Scale::choice ? (which + 0.5) / each.side().levels : which);
    }
  }
  return points;
}

Value Space::stored() const {
  Value whole = Value::map({{"seed", seed}, {"adaptive", is_adaptive}});
  for (const Dimension& each : dimensions) {
    // JSON has no way to write `1.10` or `no`, which a key that wants text takes as it was written.
    Value spellings;
    for (const Value& value : each.values) spellings.push(value.spelling());
    whole.slot("keys").set(each.key, Value::map({{"scale", scale_names[static_cast<std::size_t>(each.scale)]},
                                                 {"values", each.values},
                                                 {"spellings", spellings},
                                                 {"open", each.is_open}}));
  }
  return whole;
}

Space Space::from_stored(const Value& stored) {
  Space space{.seed = stored["seed"].integer(), .is_adaptive = stored["adaptive"].boolean()};
  for (const auto& [key, about, position, spelling] : stored["keys"].entries()) {
    const auto scale = std::ranges::find(scale_names, about["scale"].text()) - scale_names.begin();
    Dimension each{key, static_cast<Scale>(scale), about["values"].items(), about["open"].boolean()};
    for (std::size_t at = 0; at < each.values.size(); ++at) each.values[at].spell(about["spellings"].item(at).text());
    if (!each.values.empty()) space.dimensions.push_back(std::move(each));
  }
  return space;
}

}  // namespace sortie::search
