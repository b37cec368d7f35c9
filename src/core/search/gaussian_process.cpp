#include "core/search/gaussian_process.hpp"

#include <algorithm>
#include <cmath>

namespace sortie::search {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXXd;
using Eigen::Index;
using Eigen::MatrixXd;

/// What a setting's logarithm is expected to be, before any value has been seen.
struct Belief {
  double centre;
  double spread;
  double least;
  double most;
};
constexpr Belief about_an_ordered_side{1.0, 1.7, -7, 8};
constexpr Belief about_a_choice{-1.5, 1.7, -7, 3};
constexpr Belief about_the_variance{0.7, 1.3, -3, 7};
constexpr Belief about_the_noise{-9, 4, -18, 0};

/// Matérn's kernel of order 5/2, which suits a function that is smooth but not perfectly so.
struct Kernel {
  ArrayXXd value;
  ArrayXXd slope;  ///< by the squared distance

  Kernel(const ArrayXXd& squared_distance, double variance) {
    const ArrayXXd reach = (5 * squared_distance).sqrt();
    const ArrayXXd decay = variance * (-reach).exp();
    value = (1 + reach + reach.square() / 3) * decay;
    slope = -5.0 / 6 * (1 + reach) * decay;
  }
};

}  // namespace

GaussianProcess::GaussianProcess(Cube cube, std::vector<Point> points, Eigen::VectorXd values)
    : cube_(std::move(cube)), points_(std::move(points)), values_(std::move(values)) {
  learn();
}

ArrayXXd GaussianProcess::gaps(Index side, const std::vector<Point>& others) const {
  const auto at = static_cast<std::size_t>(side);
  ArrayXXd squares(std::ssize(points_), std::ssize(others));
  double* square = squares.data();
  for (const Point& other : others) {
    for (const Point& known : points_) {
      const double gap = known[at] - other[at];
      *square++ = cube_[at].is_ordered || gap == 0 ? gap * gap : 1;
    }
  }
  return squares;
}

MatrixXd GaussianProcess::covariances(const std::vector<Point>& others) const {
  const Index sides = std::ssize(cube_);
  ArrayXXd distances = ArrayXXd::Zero(std::ssize(points_), std::ssize(others));
  for (Index side = 0; side < sides; ++side) distances += std::exp(settings_[side]) * gaps(side, others);
  return Kernel(distances, std::exp(settings_[sides])).value;
}

void GaussianProcess::solve(MatrixXd covariance) {
  constexpr double against_rounding = 1e-11;
  const Index sides = std::ssize(cube_);
  covariance.diagonal().array() += std::exp(settings_[sides + 1]) + (against_rounding * std::exp(settings_[sides]));
  factor_.compute(covariance);
  weights_ = factor_.solve(values_);
}

// Climbs the evidence by resilient propagation: a setting's step grows while its slope keeps its sign.
void GaussianProcess::learn() {
  constexpr int rounds = 20;
  const Index sides = std::ssize(cube_);
  std::vector<Belief> beliefs;
  std::vector<ArrayXXd> side_gaps;
  for (const Side& side : cube_) {
    side_gaps.push_back(gaps(std::ssize(beliefs), points_));
    beliefs.push_back(side.is_ordered ? about_an_ordered_side : about_a_choice);
  }
  beliefs.insert(beliefs.end(), {about_the_variance, about_the_noise});
  const auto belief = [&](Index setting) { return beliefs[static_cast<std::size_t>(setting)]; };
  const auto gaps_of = [&](Index side) -> const ArrayXXd& { return side_gaps[static_cast<std::size_t>(side)]; };
  settings_ = ArrayXd::NullaryExpr(sides + 2, [&](Index setting) { return belief(setting).centre; });
  ArrayXd steps = ArrayXd::Constant(sides + 2, 0.6);
  ArrayXd slopes = ArrayXd::Zero(sides + 2);

  for (int round = 0;; ++round) {
    ArrayXXd distances = ArrayXXd::Zero(values_.size(), values_.size());
    for (Index side = 0; side < sides; ++side) distances += std::exp(settings_[side]) * gaps_of(side);
    const Kernel kernel(distances, std::exp(settings_[sides]));
    solve(kernel.value);
    if (round == rounds) break;

    MatrixXd surprise = -factor_.solve(MatrixXd::Identity(values_.size(), values_.size()));
    surprise.noalias() += weights_ * weights_.transpose();
    const ArrayXXd by_distance = surprise.array() * kernel.slope;
    for (Index setting = 0; setting < sides + 2; ++setting) {
      const double size = std::exp(settings_[setting]);
      const double twice_of_values = setting < sides    ? size * (by_distance * gaps_of(setting)).sum()
                                     : setting == sides ? (surprise.array() * kernel.value).sum()
                                                        : size * surprise.trace();
      const auto [centre, spread, least, most] = belief(setting);
      const double slope = (twice_of_values / 2) - ((settings_[setting] - centre) / (spread * spread));
      steps[setting] = std::min(steps[setting] * (slope * slopes[setting] < 0 ? 0.5 : 1.2), 1.5);
      settings_[setting] = std::clamp(settings_[setting] + std::copysign(steps[setting], slope), least, most);
      slopes[setting] = slope;
    }
  }
  evidence_ = (-values_.dot(weights_) / 2) - factor_.matrixLLT().diagonal().array().log().sum();
  for (Index setting = 0; setting < sides + 2; ++setting)
    evidence_ -= std::pow((settings_[setting] - belief(setting).centre) / belief(setting).spread, 2) / 2;
}

void GaussianProcess::assume(const std::vector<Point>& points, const Eigen::VectorXd& values) {
  points_.append_range(points);
  values_.conservativeResize(std::ssize(points_));
  values_.tail(values.size()) = values;
  solve(covariances(points_));
}

GaussianProcess::Guesses GaussianProcess::at(const std::vector<Point>& points) const {
  constexpr double least_variance = 1e-14;
  MatrixXd shared = covariances(points);
  Guesses guesses{.means = shared.transpose() * weights_};
  factor_.matrixL().solveInPlace(shared);
  const ArrayXd explained = shared.colwise().squaredNorm();
  guesses.deviations = (std::exp(settings_[std::ssize(cube_)]) - explained).max(least_variance).sqrt();
  return guesses;
}

}  // namespace sortie::search
