#include "linalg/dense.hpp"

#include <Eigen/QR>

#include "base/rounding.hpp"
#include "kernels/table.hpp"
#include "runtime/parallel.hpp"

namespace bosket {
namespace {

constexpr Index band = 128;

MatrixView block_of(MatrixView view, Index top, Index left, Index rows, Index columns) {
  view.data += view.transposed ? left * view.stride + top : top * view.stride + left;
  view.rows = rows, view.columns = columns;
  return view;
}

}  // namespace

Matrix product(MatrixView left, MatrixView right) {
  Matrix result(left.rows, right.columns);
  parallel_blocks(left.rows, band, [&](Index top, Index bottom) {
    parallel_blocks(right.columns, 2 * band, [&](Index begin, Index end) {
      kernels().multiply(block_of(left, top, 0, bottom - top, left.columns),
                         block_of(right, 0, begin, right.rows, end - begin),
                         MatrixView(result.block(top, begin, bottom - top, end - begin)));
    });
  });
  return result;
}

// The left-looking blocked factorisation, and then a triangular solve for each band of columns.
Index inverse_cholesky(Eigen::Ref<const Matrix> covariance, Eigen::Ref<Matrix> inverse) {
  const Index size = covariance.rows();
  Matrix factor = covariance;
  for (Index top = 0; top < size; top += band) {
    const Index count = std::min(band, size - top), below = size - top - count;
    if (top > 0) {
      factor.block(top, top, count + below, count) -=
          product(factor.bottomLeftCorner(count + below, top),
                  factor.block(top, 0, count, top).transpose());
    }
    const MatrixView corner = factor.block(top, top, count, count);
    const Index factored = top + kernels().cholesky(corner);
    for (Index at = top; at < top + count; ++at) {
      const double variance = at < factored ? factor(at, at) * factor(at, at) : 0;
      if (!(variance > gamma_n(8.0 * size) * covariance(at, at)) || !std::isnormal(variance))
        return at;
    }
    if (below > 0)
      kernels().solve_lower(corner,
                            MatrixView(factor.block(top + count, top, below, count).transpose()));
  }
  inverse.setIdentity();
  parallel_blocks(size, band / 2, [&](Index begin, Index end) {
    kernels().solve_lower(MatrixView(factor.bottomRightCorner(size - begin, size - begin)),
                          MatrixView(inverse.block(begin, begin, size - begin, end - begin)));
  });
  return -1;
}

Matrix principal_axes(const Matrix& sample, Index count, int steps) {
  Matrix centred = sample.rowwise() - sample.colwise().mean();
  if (const double largest = centred.cwiseAbs().maxCoeff(); largest > 0) centred /= largest;
  const Vector spread = centred.colwise().squaredNorm();
  Buffer<RowId> widest = row_range(0, sample.cols());
  std::ranges::stable_sort(widest, std::greater(), [&](Index column) { return spread[column]; });
  Matrix axes = Matrix::Zero(sample.cols(), count);
  for (Index at = 0; at < count; ++at) axes(widest[at], at) = 1;
  for (int step = 0; step < steps; ++step) {
    const Eigen::HouseholderQR<Eigen::MatrixXd> factors(
        product(centred.transpose(), product(centred, axes)));
    axes = factors.householderQ() * Eigen::MatrixXd::Identity(sample.cols(), count);
  }
  return axes;
}

}  // namespace bosket
