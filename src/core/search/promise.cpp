#include "core/search/promise.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sortie::search {
namespace {

using Eigen::ArrayXd;

double log_density(double z) { return -((z * z) + std::log(2 * std::numbers::pi)) / 2; }

/// Of a standard normal value being below `z`.
double log_chance(double z) {
  return z > -20 ? std::log(std::erfc(-z / std::numbers::sqrt2) / 2) : log_density(z) - std::log(-z);
}

/// Of the mean amount by which a standard normal value is below `z`.
double log_gain(double z) {
  if (z < -12) return log_density(z) - (2 * std::log(-z));
  return std::log(std::exp(log_density(z)) + (z * std::exp(log_chance(z))));
}

std::vector<Point> points_where(std::span<const Trial> trials, bool (*is_wanted)(const Trial&)) {
  std::vector<Point> points;
  for (const Trial& trial : trials) {
    if (is_wanted(trial)) points.push_back(trial.point);
  }
  return points;
}

ArrayXd losses_of(std::span<const Trial> trials) {
  std::vector<double> losses;
  for (const Trial& trial : trials) {
    if (trial.loss) losses.push_back(*trial.loss);
  }
  return ArrayXd::Map(losses.data(), std::ssize(losses));
}

/// One trial that nearly diverged would make all other losses look alike. So they are bent by a logarithm, as hard as
/// explains them best.
GaussianProcess model_of_loss(const Cube& cube, std::span<const Trial> trials) {
  const auto points = points_where(trials, [](const Trial& trial) { return trial.loss.has_value(); });
  ArrayXd excess = losses_of(trials);
  excess -= excess.minCoeff();
  std::vector<double> above_best;
  std::ranges::copy_if(excess, std::back_inserter(above_best), [](double each) { return each > 0; });
  std::ranges::sort(above_best);
  const double usual = above_best[above_best.size() / 2];

  std::optional<GaussianProcess> best;
  double best_evidence = 0;
  for (const double bend : {30.0, 2.0, 0.2}) {
    const ArrayXd bent = (excess + (bend * usual)).log();
    const double spread = std::sqrt((bent - bent.mean()).square().mean());
    // What has not been tried is expected to be worse than most, or the search would spend its trials in corners.
    const double expected = bent.mean() + (0.5 * (bent.maxCoeff() - bent.mean()));
    GaussianProcess model(cube, points, (bent - expected) / spread);
    const double evidence = model.evidence() - bent.sum() - (static_cast<double>(bent.size()) * std::log(spread));
    if (best && evidence <= best_evidence) continue;
    best = std::move(model);
    best_evidence = evidence;
  }
  return std::move(*best);
}

std::optional<GaussianProcess> model_of_success(const Cube& cube, std::span<const Trial> trials) {
  std::vector<double> signs;
  for (const Trial& trial : trials) {
    if (trial.has_ended) signs.push_back(trial.loss ? 1 : -1);
  }
  if (!std::ranges::contains(signs, -1)) return std::nullopt;
  return GaussianProcess(cube, points_where(trials, [](const Trial& trial) { return trial.has_ended; }),
                         Eigen::VectorXd::Map(signs.data(), std::ssize(signs)));
}

}  // namespace

Promise::Promise(const Cube& cube, std::span<const Trial> trials, Aim aim)
    : loss_(model_of_loss(cube, trials)), success_(model_of_success(cube, trials)) {
  constexpr double clear_gain = 0.2;  // of the losses' spread
  const double best =
      loss_.at(points_where(trials, [](const Trial& trial) { return trial.loss.has_value(); })).means.minCoeff();
  // A trial that failed or still runs is taken to bring no gain, so that the next one goes elsewhere.
  const auto others = points_where(trials, [](const Trial& trial) { return !trial.loss; });
  if (!others.empty()) loss_.assume(others, loss_.at(others).means.max(best));
  to_beat_ = aim == Aim::clear_gain ? best - clear_gain : best;
}

ArrayXd Promise::at(const std::vector<Point>& points) const {
  const auto [means, deviations] = loss_.at(points);
  ArrayXd promise = deviations.log() + ((to_beat_ - means) / deviations).unaryExpr(&log_gain);
  if (!success_) return promise;
  // Beyond the edge of failure nothing is known of the loss, which makes it look promising.
  constexpr double caution = 4;
  const auto success = success_->at(points);
  return promise + (caution * (success.means / success.deviations).unaryExpr(&log_chance));
}

}  // namespace sortie::search
