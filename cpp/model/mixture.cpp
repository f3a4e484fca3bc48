#include "model/mixture.hpp"

#include <numbers>

#include "base/parallel.hpp"
#include "kernels/table.hpp"

namespace bosket {
namespace {

// Cholesky's factor L and its inverse, a row at a time. Returns the column at which no variance is
// left, or -1.
Index factor_precision(const double* flat, Index size, double* out) {
  const auto covariance = Matrix::Map(flat, size, size);
  const double rounding = 8 * static_cast<double>(size) * unit_roundoff;
  Matrix inverse = Matrix::Zero(size, size);
  Vector lower(size);
  for (Index row = 0; row < size; ++row) {
    if (row % 64 == 63) checkpoint();
    for (Index at = 0; at < row; ++at) {
      lower[at] = inverse.row(at).head(at + 1).dot(covariance.row(row).head(at + 1));
    }
    const double variance = covariance(row, row) - lower.head(row).squaredNorm();
    if (!(variance > rounding * covariance(row, row)) || !std::isnormal(variance)) return row;
    inverse(row, row) = 1;
    for (Index at = 0; at < row; ++at) {
      inverse.row(row).head(at + 1) -= lower[at] * inverse.row(at).head(at + 1);
    }
    inverse.row(row) /= std::sqrt(variance);
  }
  Matrix::Map(out, size, size) = inverse.transpose();
  return -1;
}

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
  Matrix factors(count, covariances.cols());
  std::vector<Index> failures(count);
  parallel_blocks(count, block_for(covariances.cols() * dimensions), [&](Index begin, Index end) {
    for (Index at = begin; at < end; ++at) {
      const double* covariance = covariances.row(at).data();
      failures[at] = is_diagonal(mixture.kind)
                         ? invert_deviations(covariance, factors.cols(), &factors(at, 0))
                         : factor_precision(covariance, dimensions, &factors(at, 0));
    }
  });
  for (Index at = 0; at < count; ++at) {
    if (failures[at] >= 0) throw Collapse(at, failures[at]);
  }
  return factors;
}

Densities::Densities(const Mixture& mixture)
    : mixture_(mixture), factors_(precision_factors(mixture)), log_scales_(mixture.components()) {
  const Index dimensions = mixture.dimensions();
  if (mixture.kind == Covariance::spherical) factors_ = factors_.replicate(1, dimensions).eval();
  const Index diagonal_step = is_diagonal(mixture.kind) ? 1 : dimensions + 1;
  for (Index at = 0; at < mixture.components(); ++at) {
    double& scale = log_scales_[at] = std::log(mixture.weights[at]);
    if (at == mixture.gaussians()) {
      scale += mixture.noise_log_density;
      break;
    }
    scale -= static_cast<double>(dimensions) * std::log(2 * std::numbers::pi) / 2;
    for (Index column = 0; column < dimensions; ++column) {
      scale += std::log(factors_(at % factors_.rows(), column * diagonal_step));
    }
  }
}

void Densities::evaluate(const kernel::GaussianBlock& block, double* out) const {
  for (Index at = 0; at < mixture_.gaussians(); ++at, out += kernel::gaussian_stride) {
    if (factors_.cols() > light_block) checkpoint();
    kernels().log_densities(block,
                            {.mean = mixture_.means.row(at).data(),
                             .whitening = factors_.row(at % factors_.rows()).data(),
                             .diagonal = is_diagonal(mixture_.kind),
                             .log_scale = log_scales_[at]},
                            out);
  }
  if (mixture_.components() > mixture_.gaussians()) {
    std::fill_n(out, kernel::gaussian_block, log_scales_[mixture_.gaussians()]);
  }
}

}  // namespace bosket
