#include "kernels/dense.hpp"

#include <Eigen/Cholesky>

namespace bosket::kernel {
namespace {

template <int Order = Eigen::RowMajor>
auto map(const MatrixBlock& block) {
  using Plain = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Order>;
  return Eigen::Map<Plain, 0, Eigen::OuterStride<>>(block.data, block.rows, block.columns,
                                                    block.stride);
}

template <class Body>
void with_map(const MatrixBlock& block, Body body) {
  block.transposed ? body(map<Eigen::ColMajor>(block)) : body(map(block));
}

}  // namespace

void multiply(const MatrixBlock& left, const MatrixBlock& right, const MatrixBlock& out) {
  with_map(left, [&](auto a) { with_map(right, [&](auto b) { map(out).noalias() = a * b; }); });
}

// Eigen does not say where it fails, so a failure is followed by smaller leading blocks.
Index cholesky(const MatrixBlock& square) {
  for (Index size = square.rows; size > 0; --size) {
    auto leading = map({square.data, size, size, square.stride});
    if (const Eigen::LLT<Eigen::MatrixXd> factors(leading); factors.info() == Eigen::Success) {
      leading = factors.matrixL();
      return size;
    }
  }
  return 0;
}

void solve_lower(const MatrixBlock& lower, const MatrixBlock& right) {
  with_map(right, [&](auto b) { map(lower).triangularView<Eigen::Lower>().solveInPlace(b); });
}

}  // namespace bosket::kernel
