#include "model/em.hpp"

#include "base/job.hpp"

namespace bosket {
namespace {

// A smaller weight than this is made of responsibilities that have all but underflowed.
constexpr double least_weight = 1e-100;

struct Update {
  Mixture mixture;
  bool precise;  // whether no mean moved by more than 32 of its new standard deviations
};

Update update(const Moments& moments, const Matrix& origins, Covariance kind, double ridge) {
  const Index gaussians = origins.rows(), dimensions = origins.cols();
  const Index height = is_diagonal(kind) ? 1 : dimensions;
  Mixture mixture{.kind = kind,
                  .weights = moments.masses / moments.masses.sum(),
                  .means = origins,
                  .covariances = Matrix::Zero(Mixture::covariance_rows(kind, gaussians),
                                              Mixture::covariance_columns(kind, dimensions))};
  bool precise = true;
  Matrix covariance(height, dimensions);
  for (Index at = 0; at < gaussians; ++at) {
    if (mixture.weights[at] < least_weight) {
      mixture.weights[at] = 0;
      continue;
    }
    const double mass = moments.masses[at];
    const Vector shift = moments.firsts.row(at) / mass;
    const auto second = moments.seconds.row(at).reshaped<Eigen::RowMajor>(height, Eigen::AutoSize);
    mixture.means.row(at) += shift;
    for (Index i = 0; i < dimensions; ++i) {
      const Index line = i % height;
      for (Index j = 0; j < line; ++j) {
        covariance(i, j) = covariance(j, i) = second(i, j) / mass - shift[i] * shift[j];
      }
      covariance(line, i) = std::max(second(line, i) / mass - shift[i] * shift[i], 0.0);
      precise &= shift[i] * shift[i] <= 1024 * (covariance(line, i) + ridge);
    }

    const auto flat = Eigen::RowVectorXd::Map(covariance.data(), covariance.size());
    if (kind == Covariance::tied) {
      mixture.covariances.row(0) += mass / moments.masses.head(gaussians).sum() * flat;
    } else if (kind == Covariance::spherical) {
      mixture.covariances(at, 0) = flat.mean();
    } else {
      mixture.covariances.row(at) = flat;
    }
  }
  const Index diagonal_step = is_diagonal(kind) ? 1 : dimensions + 1;
  for (Index at = 0; at < mixture.covariances.cols(); at += diagonal_step) {
    mixture.covariances.col(at).array() += ridge;
  }
  return {std::move(mixture), precise};
}

}  // namespace

Estimate maximize(const MomentsAbout& moments_about, Matrix guesses, Covariance kind,
                  double ridge) {
  for (int attempt = 1;; ++attempt) {
    const Moments moments = moments_about(guesses);
    if (!std::isfinite(moments.log_likelihood)) {
      throw std::domain_error(
          "A row is too far from every component to have a density in float64. "
          "Rescale X, raise reg_covar, or use noise=True.");
    }
    if (!moments.seconds.allFinite()) {
      throw std::domain_error("A covariance is too large for float64. Rescale X or sample_weight.");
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
