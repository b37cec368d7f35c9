#pragma once

#include <optional>
#include <span>

#include "core/search/cube.hpp"

namespace sortie::search {

struct Trial {
  Point point;
  bool has_ended = false;
  /// Finite, and lower is better. A trial that has ended without one has failed.
  std::optional<double> loss;
};

/// Under early stopping a poor trial is cheap and a near tie runs to its end, so only a clear gain is worth trying for.
enum class Aim { any_gain, clear_gain };

/// The point for the trial with that index, given the others. It is a pure function of its arguments.
Point propose(const Cube& cube, std::int64_t seed, std::size_t index, std::span<const Trial> others,
              Aim aim = Aim::any_gain);

}  // namespace sortie::search
