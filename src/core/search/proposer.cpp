#include "core/search/proposer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "core/search/promise.hpp"

namespace sortie::search {
namespace {

/// Those with a loss, best first, and then the others.
std::vector<Trial> by_loss(std::span<const Trial> trials) {
  std::vector sorted(trials.begin(), trials.end());
  std::ranges::stable_sort(sorted, {}, [](const Trial& trial) { return trial.loss.value_or(INFINITY); });
  return sorted;
}

/// The model's cost grows with the cube of its points. It gets the best trials, the newest that still run, and an even
/// sample of the rest.
std::vector<Trial> most_telling(std::vector<Trial> sorted) {
  constexpr std::size_t of_each_kind = 22;
  const auto running = std::ranges::stable_partition(sorted, &Trial::has_ended);
  const std::size_t ended = sorted.size() - running.size();
  const std::size_t best = std::min(ended, of_each_kind);
  const std::size_t sampled = std::min(ended - best, of_each_kind);
  std::vector<Trial> kept(sorted.begin(), sorted.begin() + static_cast<std::ptrdiff_t>(best));
  for (std::size_t step = 1; step <= sampled; ++step)
    kept.push_back(sorted[best - 1 + (step * (ended - best) / sampled)]);
  kept.append_range(std::span(sorted).last(std::min(running.size(), of_each_kind)));
  return kept;
}

/// Looks for the point that promises most, among those that have not been tried.
class Climber {
 public:
  Climber(const Cube& cube, std::span<const Trial> others, Point drawn, const std::mt19937_64& random)
      : cube_(cube), drawn_(std::move(drawn)), random_(random) {
    for (const Trial& trial : others) tried_.insert(trial.point);
  }

  /// For want of results. It differs from the drawn point only if that has been tried.
  Point any_new_point() {
    Point point = drawn_;
    for (int tries = 0; tries < 200 && tried_.contains(point); ++tries) point = anywhere();
    return point;
  }

  Point best_point(const Promise& promise, std::span<const Trial> best_trials) {
    constexpr std::size_t far_guesses = 300;
    constexpr std::size_t near_guesses = 30;
    std::vector<Point> far(far_guesses);
    std::ranges::generate(far, [&] { return anywhere(); });
    std::vector<Candidate> starts = best_of(promise, far, 2);
    for (const Trial& trial : best_trials)
      starts.append_range(best_of(promise, around(trial.point, 0.1, near_guesses), 1));
    for (Candidate& start : starts) climb(promise, start);
    return std::ranges::max(starts, {}, &Candidate::promise).point;
  }

 private:
  struct Candidate {
    Point point;
    double promise;
  };

  double chance() { return std::uniform_real_distribution()(random_); }

  Point settled(Point point) const {
    for (std::size_t side = 0; side < cube_.size(); ++side)
      point[side] = cube_[side].is_open ? cube_[side].snap(point[side]) : drawn_[side];
    return point;
  }

  Point anywhere() {
    Point point(cube_.size());
    std::ranges::generate(point, [&] { return chance(); });
    return settled(std::move(point));
  }

  std::vector<Point> around(const Point& centre, double reach, std::size_t count) {
    const double of_a_jump = 0.5 / static_cast<double>(cube_.size());
    std::vector<Point> points(count, centre);
    for (Point& point : points) {
      const double own_reach = reach * std::pow(0.1, chance());
      for (std::size_t at = 0; at < cube_.size(); ++at) {
        const Side& side = cube_[at];
        if (side.is_ordered) point[at] += own_reach * std::normal_distribution()(random_);
        if (side.levels == 0 || chance() >= of_a_jump) continue;
        point[at] = side.is_ordered ? point[at] + (std::copysign(1, chance() - 0.5) / side.levels) : chance();
      }
      point = settled(std::move(point));
    }
    return points;
  }

  std::vector<Candidate> best_of(const Promise& promise, const std::vector<Point>& points, std::size_t count) const {
    const Eigen::ArrayXd promises = promise.at(points);
    constexpr double none = std::numeric_limits<double>::lowest();
    std::vector<Candidate> candidates;
    candidates.reserve(points.size());
    for (const Point& point : points)
      candidates.emplace_back(point, tried_.contains(point) ? none : promises[std::ssize(candidates)]);
    std::ranges::stable_sort(candidates, std::greater(), &Candidate::promise);
    candidates.resize(count);
    return candidates;
  }

  void climb(const Promise& promise, Candidate& from) {
    constexpr int rounds = 14;
    constexpr std::size_t guesses = 12;
    double reach = 0.2;
    for (int round = 0; round < rounds; ++round) {
      Candidate found = best_of(promise, around(from.point, reach, guesses), 1).front();
      reach *= found.promise > from.promise ? 0.9 : 0.35;
      if (found.promise > from.promise) from = std::move(found);
    }
  }

  const Cube& cube_;
  Point drawn_;
  std::mt19937_64 random_;
  std::set<Point> tried_;
};

}  // namespace

Point propose(const Cube& cube, std::int64_t seed, std::size_t index, std::span<const Trial> others, Aim aim) {
  Point drawn = draw(cube, seed, index);
  if (index < first_trials(cube)) return drawn;
  Climber climber(cube, others, std::move(drawn), generator(seed, index, 2));
  const auto telling = most_telling(by_loss(others));
  const auto differs = [&](const Trial& trial) { return trial.loss && trial.loss != telling.front().loss; };
  if (std::ranges::none_of(telling, differs)) return climber.any_new_point();
  return climber.best_point(Promise(cube, telling, aim), std::span(telling).first(2));
}

}  // namespace sortie::search
