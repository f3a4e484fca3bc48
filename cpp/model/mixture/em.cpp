#include "model/mixture/em.hpp"

namespace bosket {
namespace {

// A smaller weight than this is made of responsibilities that have all but underflowed.
constexpr double least_weight = 1e-100;

struct Update {
  Mixture mixture;
  bool precise;  // whether no mean moved by more than 32 of its new standard deviations
};

// Adds a share of a Gaussian's covariance to `sum`: its lower triangle, or its diagonal if `sum`
// is one row. Returns whether it is precise.
bool add_covariance(const Moments& moments, Index at, const Vector& ridge, double share,
                    Matrix& sum) {
  const double mass = moments.masses[at];
  const Vector shift = moments.firsts.row(at) / mass;
  const auto second =
      Matrix::Map(moments.seconds.row(at).data(), sum.rows(), moments.seconds.cols() / sum.rows());
  bool precise = true;
  for (Index i = 0; i < sum.cols(); ++i) {
    const Index line = i % sum.rows();
    for (Index j = 0; j < line; ++j) {
      sum(i, j) += share * (second(i, j) / mass - shift[i] * shift[j]);
    }
    const double variance = std::max(second(line, i) / mass - shift[i] * shift[i], 0.0);
    sum(line, i) += share * variance;
    precise &= shift[i] * shift[i] <= 1024 * (variance + ridge[i]);
  }
  return precise;
}

Update update(const Moments& moments, const Matrix& origins, Covariance kind, const Vector& ridge) {
  const Index gaussians = origins.rows(), dimensions = origins.cols();
  Mixture mixture{.kind = kind,
                  .weights = moments.masses / moments.masses.sum(),
                  .means = origins,
                  .covariances = large_matrix(Mixture::covariance_rows(kind, gaussians),
                                              Mixture::covariance_columns(kind, dimensions))};
  for (Index at = 0; at < gaussians; ++at) {
    if (mixture.weights[at] < least_weight) {
      mixture.weights[at] = 0;
    } else {
      mixture.means.row(at) += moments.firsts.row(at) / moments.masses[at];
    }
  }

  std::atomic<bool> precise = true;
  Matrix& covariances = mixture.covariances;
  for_each_gaussian(covariances.rows(), moments.seconds.cols(), [&](Index row) {
    const Index pooled = kind == Covariance::tied ? gaussians : 1;
    const double mass = moments.masses.segment(row, pooled).sum();
    Matrix sum = Matrix::Zero(is_diagonal(kind) ? 1 : dimensions, dimensions);
    for (Index at = row; at < row + pooled; ++at) {
      if (mixture.weights[at] == 0) continue;
      if (!add_covariance(moments, at, ridge, moments.masses[at] / mass, sum)) precise = false;
    }
    if (!sum.allFinite()) {
      throw std::domain_error("A covariance is too large for float64. Rescale X or sample_weight.");
    }
    if (kind == Covariance::spherical) {
      covariances(row, 0) = sum.mean() + ridge.minCoeff();
    } else if (kind == Covariance::diagonal) {
      covariances.row(row) = sum + ridge.transpose();
    } else {
      sum.diagonal() += ridge;
      Matrix::Map(&covariances(row, 0), dimensions, dimensions) =
          sum.selfadjointView<Eigen::Lower>();
    }
  });
  return {std::move(mixture), precise};
}

}  // namespace

Estimate maximize(const MomentsAbout& moments_about, Matrix guesses, Covariance kind,
                  const Vector& ridge) {
  for (int attempt = 1;; ++attempt) {
    const Moments moments = moments_about(guesses);
    if (!std::isfinite(moments.log_likelihood)) {
      throw std::domain_error(
          "A row is too far from every component to have a density in float64. "
          "Rescale X, raise reg_covar, or use noise=True.");
    }
    auto [mixture, precise] = update(moments, guesses, kind, ridge);
    // Each attempt gains the means 16 digits.
    if (precise || mixture.means == guesses || attempt == 20) {
      return {std::move(mixture), moments.log_likelihood / moments.masses.sum()};
    }
    guesses = std::move(mixture.means);
  }
}

EmResult em(const Expectation& expectation, Mixture mixture, const EmOptions& options) {
  Stage stage("EM steps", options.max_iter);
  std::vector<double> history;
  bool converged = false;
  double before = options.log_likelihood;
  while (!converged && std::ssize(history) < options.max_iter) {
    Estimate next = maximize([&](const Matrix& origins) { return expectation(mixture, origins); },
                             mixture.means, mixture.kind, options.ridge);
    next.mixture.noise_log_density = mixture.noise_log_density;
    mixture = std::move(next.mixture);
    converged = std::abs(next.log_likelihood - before) < options.tolerance;
    history.push_back(before = next.log_likelihood);
    stage.advance();
  }
  return {std::move(mixture), std::move(history), converged};
}

}  // namespace bosket
