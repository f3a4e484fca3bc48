#include "model/mixture/maximization.hpp"

#include "model/mixture/constraints.hpp"

namespace bosket {
namespace {

// A smaller weight than this is made of responsibilities that have all but underflowed.
constexpr double least_weight = 1e-100;

struct Update {
  Mixture mixture;
  bool precise;  // whether no mean moved by more than 32 of its new standard deviations
};

// Writes a Gaussian's covariance to `out`, which may be where its second moments are: its lower
// triangle, or its diagonal if `out` is one row. Returns whether it is precise.
bool write_covariance(const Moments& moments, const Matrix& seconds, Index at, const Vector& ridge,
                      Eigen::Map<Matrix>& out) {
  const double mass = moments.masses[at];
  const Vector shift = moments.firsts.row(at) / mass;
  const auto second = Matrix::Map(seconds.row(at).data(), out.rows(), seconds.cols() / out.rows());
  bool precise = true;
  for (Index i = 0; i < out.cols(); ++i) {
    const Index line = i % out.rows();
    for (Index j = 0; j < line; ++j) {
      out(i, j) = second(i, j) / mass - shift[i] * shift[j];
    }
    const double variance = std::max(second(line, i) / mass - shift[i] * shift[i], 0.0);
    out(line, i) = variance;
    precise &= shift[i] * shift[i] <= 1024 * (variance + ridge[i]);
  }
  return precise;
}

// By narrow bands, whose columns stay in the cache.
void mirror_lower_triangle(Eigen::Map<Matrix>& square) {
  constexpr Index band = 8;
  for (Index top = 0; top < square.rows(); top += band) {
    for (Index column = top + 1; column < square.cols(); ++column) {
      for (Index row = top; row < std::min(top + band, column); ++row)
        square(row, column) = square(column, row);
    }
  }
}

// Takes the second moments.
Update update(Moments& moments, const Matrix& origins, Covariance kind, const Vector& ridge,
              const Matrix* previous) {
  const Index gaussians = origins.rows(), dimensions = origins.cols();
  Mixture mixture{.kind = kind, .weights = moments.masses / moments.masses.sum(), .means = origins};
  for (Index at = 0; at < gaussians; ++at) {
    if (mixture.weights[at] < least_weight) {
      mixture.weights[at] = 0;
    } else {
      mixture.means.row(at) += moments.firsts.row(at) / moments.masses[at];
    }
  }

  std::atomic<bool> precise = true;
  const Index lines = kind.diagonal() ? 1 : dimensions;
  // Fresh pages cost more than this arithmetic, so moments without padding are overwritten.
  const bool in_place = moments.seconds.cols() == lines * dimensions;
  Matrix own = in_place ? std::move(moments.seconds) : large_matrix(gaussians, lines * dimensions);
  const Matrix& seconds = in_place ? own : moments.seconds;
  for_each_gaussian(gaussians, own.cols(), [&](Index at) {
    auto out = Matrix::Map(&own(at, 0), lines, dimensions);
    if (!(mixture.weights[at] > 0)) {
      out.setZero();
    } else if (!write_covariance(moments, seconds, at, ridge, out)) {
      precise = false;
    }
    if (!kind.diagonal()) mirror_lower_triangle(out);
    if (std::isnan((out.array() * 0).sum())) {  // allFinite, but vectorised
      throw std::domain_error("A covariance is too large for float64. Rescale X or sample_weight.");
    }
    if (kind.diagonal()) {
      out += ridge.transpose();
    } else {
      out.diagonal() += ridge;
    }
  });
  Vector shares = mixture.weights.head(gaussians);
  if (!shares.any()) shares.setOnes();  // the noise has every row
  mixture.covariances = constrained(kind, shares / shares.sum(), std::move(own), previous);
  return {std::move(mixture), precise};
}

}  // namespace

Estimate maximize(const MomentsAbout& moments_about, Matrix guesses, Covariance kind,
                  const Vector& ridge, const Matrix* previous) {
  for (int attempt = 1;; ++attempt) {
    Moments moments = moments_about(guesses);
    if (!std::isfinite(moments.log_likelihood)) {
      throw std::domain_error(
          "A row is too far from every component to have a density in float64. "
          "Rescale X, raise reg_covar, or use noise=True.");
    }
    auto [mixture, precise] = update(moments, guesses, kind, ridge, previous);
    // Each attempt gains the means 16 digits.
    if (precise || mixture.means == guesses || attempt == 20) {
      return {std::move(mixture), moments.log_likelihood / moments.masses.sum()};
    }
    guesses = std::move(mixture.means);
  }
}

EmResult<Mixture> fit_mixture(const Expectation& expectation, Mixture start, const Vector& ridge,
                              const EmOptions& options) {
  return em(std::move(start), options, [&](Mixture& mixture) {
    Estimate next = maximize([&](const Matrix& origins) { return expectation(mixture, origins); },
                             mixture.means, mixture.kind, ridge, &mixture.covariances);
    next.mixture.noise_log_widths = std::move(mixture.noise_log_widths);
    mixture = std::move(next.mixture);
    return next.log_likelihood;
  });
}

}  // namespace bosket
