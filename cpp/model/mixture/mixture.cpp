#include "model/mixture/mixture.hpp"

#include <numbers>

#include "kernels/table.hpp"
#include "linalg/dense.hpp"
#include "runtime/parallel.hpp"

namespace bosket {
namespace {

Index invert_deviations(const double* variances, Index size, double* out) {
  for (Index at = 0; at < size; ++at) {
    if (!(variances[at] > 0) || !std::isnormal(variances[at])) return at;
    out[at] = 1 / std::sqrt(variances[at]);
  }
  return -1;
}

}  // namespace

Matrix precision_factors(const Mixture& mixture) {
  const Matrix& covariances = mixture.covariances;
  const Index count = covariances.rows(), dimensions = mixture.dimensions();
  Matrix factors = large_matrix(count, covariances.cols());
  std::vector<Index> failures(count);
  budget_threads(8.0 * covariances.cols());
  parallel_each(count, block_for(covariances.cols() * dimensions), [&](Index at) {
    const double* covariance = covariances.row(at).data();
    failures[at] = mixture.kind.diagonal()
                       ? invert_deviations(covariance, factors.cols(), &factors(at, 0))
                       : inverse_cholesky(Matrix::Map(covariance, dimensions, dimensions),
                                          Matrix::Map(&factors(at, 0), dimensions, dimensions));
  });
  for (Index at = 0; at < count; ++at) {
    if (failures[at] >= 0) throw Collapse(at, failures[at]);
  }
  return factors;
}

Densities::Densities(const Mixture& mixture)
    : mixture_(mixture), factors_(precision_factors(mixture)), log_scales_(mixture.components()) {
  const Index dimensions = mixture.dimensions();
  if (mixture.kind.spherical()) factors_ = factors_.replicate(1, dimensions).eval();
  const Index diagonal_step = mixture.kind.diagonal() ? 1 : dimensions + 1;
  for (Index at = 0; at < mixture.components(); ++at) {
    double& scale = log_scales_[at] = std::log(mixture.weights[at]);
    if (at == mixture.gaussians()) {
      scale -= mixture.noise_log_widths.sum();
      break;
    }
    scale -= static_cast<double>(dimensions) * std::log(2 * std::numbers::pi) / 2;
    for (Index column = 0; column < dimensions; ++column) {
      scale += std::log(factors_(at % factors_.rows(), column * diagonal_step));
    }
  }
}

kernel::Gaussian Densities::gaussian(Index at) const {
  return {.mean = mixture_.means.row(at).data(),
          .whitening = factors_.row(at % factors_.rows()).data(),
          .diagonal = mixture_.kind.diagonal(),
          .log_scale = log_scales_[at]};
}

void Densities::evaluate(const kernel::GaussianBlock& block, double* out) const {
  for_each_gaussian(mixture_.gaussians(), factors_.cols(), [&](Index at) {
    kernels().log_densities(block, gaussian(at), out + at * kernel::gaussian_stride);
  });
  if (mixture_.has_noise()) {
    std::fill_n(out + mixture_.gaussians() * kernel::gaussian_stride, kernel::gaussian_block,
                log_noise());
  }
}

}  // namespace bosket
