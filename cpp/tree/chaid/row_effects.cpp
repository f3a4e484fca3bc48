#include "tree/chaid/row_effects.hpp"

#include <Eigen/Cholesky>

#include "runtime/job.hpp"

namespace bosket {
namespace {

// Newton's step for the logarithms of the cells' probabilities within their rows, with an effect
// for each class and a slope for each row. The slopes are eliminated first.
Matrix newton_step(const Matrix& shares, const Matrix& probabilities, const Vector& scores) {
  constexpr double damping = 1e-13;  // two combinations of the effects are arbitrary
  const Matrix fitted = shares.rowwise().sum().asDiagonal() * probabilities;
  const Matrix excess = shares - fitted;
  const Matrix centred =
      scores.transpose().replicate(shares.rows(), 1).colwise() - (probabilities * scores).eval();
  const Matrix coupling = fitted.cwiseProduct(centred);
  const Vector inverse = 1 / (coupling.cwiseProduct(centred).rowwise().sum().array() + damping);
  const Vector pull = excess.cwiseProduct(centred).rowwise().sum();

  const Matrix regression = inverse.asDiagonal() * coupling;
  Matrix curvature =
      -fitted.transpose().lazyProduct(probabilities) - coupling.transpose().lazyProduct(regression);
  curvature.diagonal().array() += fitted.colwise().sum().array() + damping;
  const Vector effects =
      curvature.ldlt().solve(excess.colwise().sum().transpose() - regression.transpose() * pull);
  const Vector slopes = inverse.cwiseProduct(pull) - regression * effects;
  return (slopes.asDiagonal() * centred).rowwise() + effects.transpose();
}

Matrix within_rows(const Matrix& cells) {
  return cells.rowwise().sum().cwiseInverse().asDiagonal() * cells;
}

}  // namespace

double row_effects_statistic(const Matrix& counts, const Matrix& expected, const Vector& scores) {
  const Matrix shares = counts / counts.sum();
  const Vector sizes = shares.rowwise().sum();
  Matrix probabilities = within_rows(expected);
  double gain = 0;
  for (int round = 0; round < 100; ++round) {
    if (counts.size() > 1000) checkpoint();
    Matrix step = newton_step(shares, probabilities, scores);
    step.colwise() -= step.cwiseProduct(probabilities).rowwise().sum().eval();
    // A long step in a cell of some weight would overshoot to where the curvature vanishes.
    step /= std::max(1.0, (probabilities.array() > 1e-6).select(step.cwiseAbs(), 0).maxCoeff() / 4);
    Matrix growth;
    double gained = 0;
    for (int halving = 0; halving < 20 && !(gained > 0); ++halving, step /= 2) {
      if (!(shares.cwiseProduct(step).sum() > 1e-18)) break;
      growth = probabilities.array() * step.array().expm1();
      gained = shares.cwiseProduct(step).sum() -
               sizes.dot(growth.rowwise().sum().array().log1p().matrix());
    }
    if (!(gained > 0)) break;
    gain += gained;
    if (gained < 1e-13 * gain) break;
    probabilities = within_rows(probabilities + growth);
  }
  return 2 * gain * counts.sum();
}

}  // namespace bosket
