#include "kernels/product.hpp"

#include "kernels/simd.hpp"

namespace bosket::kernel {
namespace {

template <int Rows, int Vectors>
[[gnu::flatten]] void add_tile(const Product& product, Index row, Index column) {
  Vec<double> totals[Rows][Vectors] = {};
  const double* left = product.left + row * product.row_step;
  const double* right = product.right + column;
  for (Index step = 0; step < product.depth; ++step) {
    unrolled<Rows>([&](int i) {
      const Vec<double> factor = splat(left[i * product.row_step]);
      unrolled<Vectors>([&](int j) {
        totals[i][j] = multiply_add(factor, load(right + j * lanes<double>), totals[i][j]);
      });
    });
    left += product.depth_step;
    right += product.right_stride;
  }
  unrolled<Rows * Vectors>([&](int at) {
    const int i = at / Vectors, j = at % Vectors;
    double* out = product.out + (row + i) * product.out_stride + column + j * lanes<double>;
    store(out, load(out) + totals[i][j]);
  });
}

template <int Rows>
void add_strip(const Product product, Index row) {
  Index column = 0;
  for (; column + 2 * lanes<double> <= product.columns; column += 2 * lanes<double>) {
    add_tile<Rows, 2>(product, row, column);
  }
  if (column < product.columns) add_tile<Rows, 1>(product, row, column);
}

}  // namespace

void add_product(const Product& product) {
  constexpr int height = vector_registers / 4;
  Index row = 0;
  for (; row + height <= product.rows; row += height) add_strip<height>(product, row);
  for (; row < product.rows; ++row) add_strip<1>(product, row);
}

}  // namespace bosket::kernel
