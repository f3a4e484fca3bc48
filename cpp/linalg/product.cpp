#include "linalg/product.hpp"

#include "base/parallel.hpp"
#include "kernels/table.hpp"

namespace bosket {

Matrix product(MatrixView left, MatrixView right) {
  constexpr Index strip = 2 * kernel::column_run;
  Matrix result(left.rows, right.columns);
  const Index strips = block_for(left.rows * left.columns * strip / 16);
  parallel_blocks(right.columns, strips * strip, [&](Index begin, Index end) {
    Buffer<double> packed(right.rows * strip, 0.0), sums(left.rows * strip);
    for (Index first = begin; first < end; first += strip) {
      const Index count = std::min(strip, end - first);
      for (Index row = 0; row < right.rows; ++row) {
        const double* from = right.data + row * right.row_step + first * right.column_step;
        for (Index at = 0; at < count; ++at)
          packed[row * strip + at] = from[at * right.column_step];
      }
      std::ranges::fill(sums, 0.0);
      kernels().add_product({.rows = left.rows,
                             .depth = left.columns,
                             .columns = strip,
                             .left = left.data,
                             .row_step = left.row_step,
                             .depth_step = left.column_step,
                             .right = packed.data(),
                             .right_stride = strip,
                             .out = sums.data(),
                             .out_stride = strip});
      result.middleCols(first, count) = Matrix::Map(sums.data(), left.rows, strip).leftCols(count);
    }
  });
  return result;
}

}  // namespace bosket
