#pragma once

#include <cstdint>
#include <random>
#include <vector>

/// A search sees its space as a cube with sides of length 1. `space.hpp` turns a place on a side into a value.
namespace sortie::search {

struct Side {
  double levels = 0;  ///< how many values it has; 0 for a range of reals
  bool is_ordered = true;
  /// False when a trial's place on this side is settled before any result is known.
  bool is_open = true;

  /// The nearest place that stands for a value.
  [[nodiscard]] double snap(double place) const;
};

using Cube = std::vector<Side>;
using Point = std::vector<double>;

/// The same numbers for the same three arguments.
std::mt19937_64 generator(std::int64_t seed, std::size_t trial, int purpose);

/// How many trials are drawn before results are heeded.
std::size_t first_trials(const Cube& cube);

/// How many points there are to choose from; 0 when a side is a range of reals.
double point_count(const Cube& cube);

/// A trial's random point. Where there are few, none comes twice before all have come. Otherwise each `first_trials`
/// in a row cover every side evenly.
Point draw(const Cube& cube, std::int64_t seed, std::size_t trial);

}  // namespace sortie::search
