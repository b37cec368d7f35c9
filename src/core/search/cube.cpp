#include "core/search/cube.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sortie::search {
namespace {

Point deal(const Cube& cube, std::int64_t seed, std::size_t trial) {
  std::vector<double> deck(static_cast<std::size_t>(point_count(cube)));
  std::ranges::iota(deck, 0);
  std::ranges::shuffle(deck, generator(seed, trial / deck.size(), 0));
  double card = deck[trial % deck.size()];
  Point point;
  for (const Side& side : cube) {
    point.push_back((std::fmod(card, side.levels) + 0.5) / side.levels);
    card = std::floor(card / side.levels);
  }
  return point;
}

}  // namespace

double Side::snap(double place) const {
  place = std::clamp(place, 0.0, 1.0);
  return levels == 0 ? place : (std::min(std::floor(place * levels), levels - 1) + 0.5) / levels;
}

std::mt19937_64 generator(std::int64_t seed, std::size_t trial, int purpose) {
  std::seed_seq words{seed, seed >> 32, static_cast<std::int64_t>(trial), std::int64_t{purpose}};
  return std::mt19937_64(words);
}

std::size_t first_trials(const Cube& cube) { return std::clamp<std::size_t>(cube.size() + 4, 6, 10); }

double point_count(const Cube& cube) {
  double count = 1;
  for (const Side& side : cube) count *= side.levels;
  return count;
}

Point draw(const Cube& cube, std::int64_t seed, std::size_t trial) {
  constexpr double few = 2000;
  if (const double count = point_count(cube); count > 0 && count <= few) return deal(cube, seed, trial);
  std::vector<double> slices(first_trials(cube));
  std::ranges::iota(slices, 0);
  auto of_round = generator(seed, trial / slices.size(), 0);
  auto of_trial = generator(seed, trial, 1);
  Point point;
  for (const Side& side : cube) {
    std::ranges::shuffle(slices, of_round);
    const double within = std::uniform_real_distribution()(of_trial);
    point.push_back(side.snap((slices[trial % slices.size()] + within) / static_cast<double>(slices.size())));
  }
  return point;
}

}  // namespace sortie::search
