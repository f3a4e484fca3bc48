#include "kernels/sparse_product.hpp"

#include "kernels/simd.hpp"

namespace bosket::kernel {

void sparse_products(const SparseRows& table, Index row, const double* dense, Index stride,
                     double* out) {
  // Strips of 8, 4, 2 and 1 vectors, each summed in registers.
  Index first = 0;
  unrolled<4>([&](auto halvings) {
    constexpr int vectors = 8 >> halvings, strip = vectors * lanes<double>;
    for (; first + strip <= stride; first += strip) {
      Vec<double> sums[vectors] = {};
      table.for_each(row, [&](Index column, double value) {
        const double* from = dense + column * stride + first;
        unrolled<vectors>([&](int at) {
          sums[at] = multiply_add(splat(value), load(from + at * lanes<double>), sums[at]);
        });
      });
      unrolled<vectors>([&](int at) { store(out + first + at * lanes<double>, sums[at]); });
    }
  });
}

}  // namespace bosket::kernel
