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

using StripRow = Eigen::Array<double, strip_width, 1>;

[[gnu::flatten]] void reflect_strip(const double* normal, Index rows, double* strip) {
  StripRow along = StripRow::Zero();
  for (Index row = 0; row < rows; ++row)
    along += normal[row] * StripRow::Map(strip + row * strip_width);
  for (Index row = 0; row < rows; ++row)
    StripRow::Map(strip + row * strip_width) -= normal[row] * along;
}

[[gnu::flatten]] void rotate_strip(std::span<const Rotation> rotations, double* strip) {
  for (const auto [row, cos, sin] : rotations) {
    auto upper = StripRow::Map(strip + row * strip_width),
         lower = StripRow::Map(&upper[0] + strip_width);
    const StripRow before = upper;
    upper = cos * before + sin * lower;
    lower = cos * lower - sin * before;
  }
}

}  // namespace bosket::kernel
