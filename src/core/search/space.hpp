#pragma once

#include <array>
#include <string>

#include "core/config/value.hpp"
#include "core/search/cube.hpp"

namespace sortie::search {

enum class Scale { uniform, log, integer, choice };
inline constexpr std::array scale_names{"uniform", "log", "integer", "choice"};

/// One key that is searched.
struct Dimension {
  std::string key;
  Scale scale = Scale::uniform;
  Value::List values;   ///< the two ends, or the choices
  bool is_open = true;  ///< see `Side`
  Position position;

  [[nodiscard]] Side side() const;
  /// A real has five digits more than it takes to tell the two ends apart.
  [[nodiscard]] Value value_at(double place) const;
};

struct Space {
  std::vector<Dimension> dimensions;
  std::int64_t seed = 0;
  bool is_adaptive = true;

  [[nodiscard]] Cube cube() const;
  /// By key.
  [[nodiscard]] Value values_at(const Point& point) const;
  /// A few points that between them have both ends of each range, and each choice.
  [[nodiscard]] std::vector<Point> extremes() const;
  /// Whether that trial's values wait for the results of others.
  [[nodiscard]] bool leaves_open(std::size_t trial) const { return is_adaptive && trial >= first_trials(cube()); }

  [[nodiscard]] Value stored() const;
  static Space from_stored(const Value& stored);
};

}  // namespace sortie::search
