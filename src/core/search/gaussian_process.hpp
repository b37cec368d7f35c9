#pragma once

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include "core/search/cube.hpp"

namespace sortie::search {

/// A smooth guess at a function from its values at a few points, which also says how unsure it is elsewhere.
class GaussianProcess {
 public:
  struct Guesses {
    Eigen::ArrayXd means;
    Eigen::ArrayXd deviations;
  };

  /// Learns from the values how much each side matters, and how noisy they are. They should lie around 0, about 1
  /// apart.
  GaussianProcess(Cube cube, std::vector<Point> points, Eigen::VectorXd values);

  /// The logarithm of how likely the values are under what was learnt.
  [[nodiscard]] double evidence() const { return evidence_; }
  /// Adds values, and keeps what was learnt.
  void assume(const std::vector<Point>& points, const Eigen::VectorXd& values);
  [[nodiscard]] Guesses at(const std::vector<Point>& points) const;

 private:
  /// The squared distances along one side, from each known point to each of `others`.
  [[nodiscard]] Eigen::ArrayXXd gaps(Eigen::Index side, const std::vector<Point>& others) const;
  [[nodiscard]] Eigen::MatrixXd covariances(const std::vector<Point>& others) const;
  void solve(Eigen::MatrixXd covariance);
  void learn();

  Cube cube_;
  std::vector<Point> points_;
  Eigen::VectorXd values_;
  /// Logarithms: of each side's weight, then of the function's variance, then of the noise's.
  Eigen::ArrayXd settings_;
  Eigen::LLT<Eigen::MatrixXd> factor_;
  Eigen::VectorXd weights_;
  double evidence_ = 0;
};

}  // namespace sortie::search
