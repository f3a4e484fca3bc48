#include "model/mixture.hpp"

#include <numbers>

#include "base/parallel.hpp"
#include "kernels/table.hpp"
#include "linalg/product.hpp"

namespace bosket {
namespace {

// The inverse of Cholesky's factor, a row at a time. Returns the first column that has no more
// variance left than its floor, or -1.
Index invert_root(const Matrix& covariance, const Vector& floors, Matrix& inverse) {
  inverse.setZero(covariance.rows(), covariance.rows());
  Vector root(covariance.rows());
  for (Index row = 0; row < covariance.rows(); ++row) {
    for (Index at = 0; at < row; ++at) {
      root[at] = inverse.row(at).head(at + 1).dot(covariance.row(row).head(at + 1));
    }
    const double variance = covariance(row, row) - root.head(row).squaredNorm();
    if (!(variance > floors[row]) || !std::isnormal(variance)) return row;
    inverse(row, row) = 1;
    for (Index at = 0; at < row; ++at) {
      inverse.row(row).head(at + 1) -= root[at] * inverse.row(at).head(at + 1);
    }
    inverse.row(row) /= std::sqrt(variance);
  }
  return -1;
}

// The same a band of rows at a time, so that most of the work is in products.
Index invert_root_in_bands(const double* flat, Index size, double* out) {
  constexpr Index band = 64;
  const auto covariance = Matrix::Map(flat, size, size);
  const Vector floors = 8 * static_cast<double>(size) * unit_roundoff * covariance.diagonal();
  auto inverse = Matrix::Map(out, size, size);
  inverse.setZero();
  Matrix corner;
  for (Index top = 0; top < size; top += band) {
    const Index count = std::min(band, size - top);
    // What is known of the inverse is triangular, so each product stops at the diagonal.
    Matrix root(count, top);
    for (Index first = 0; first < top; first += band) {
      root.middleCols(first, band) =
          product(covariance.block(top, 0, count, first + band),
                  inverse.block(first, 0, band, first + band).transpose());
    }
    const Matrix rest = covariance.block(top, top, count, count) - product(root, root.transpose());
    const Index failure = invert_root(rest, floors.segment(top, count), corner);
    if (failure >= 0) return top + failure;
    inverse.block(top, top, count, count) = corner;
    const Matrix scaled = product(corner, root);
    for (Index first = 0; first < top; first += band) {
      inverse.block(top, first, count, band) =
          -product(scaled.rightCols(top - first), inverse.block(first, first, top - first, band));
    }
  }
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
  Matrix factors = large_matrix(count, covariances.cols());
  std::vector<Index> failures(count);
  parallel_blocks(count, block_for(covariances.cols() * dimensions), [&](Index begin, Index end) {
    for (Index at = begin; at < end; ++at) {
      const double* covariance = covariances.row(at).data();
      failures[at] = is_diagonal(mixture.kind)
                         ? invert_deviations(covariance, factors.cols(), &factors(at, 0))
                         : invert_root_in_bands(covariance, dimensions, &factors(at, 0));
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
  for_each_gaussian(mixture_.gaussians(), factors_.cols(), [&](Index at) {
    kernels().log_densities(block,
                            {.mean = mixture_.means.row(at).data(),
                             .whitening = factors_.row(at % factors_.rows()).data(),
                             .diagonal = is_diagonal(mixture_.kind),
                             .log_scale = log_scales_[at]},
                            out + at * kernel::gaussian_stride);
  });
  if (mixture_.components() > mixture_.gaussians()) {
    std::fill_n(out + mixture_.gaussians() * kernel::gaussian_stride, kernel::gaussian_block,
                log_scales_[mixture_.gaussians()]);
  }
}

}  // namespace bosket
