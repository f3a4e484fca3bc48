// A GEMM micro-kernel, for matrices small enough to stay in cache. It fuses, so its last bits
// depend on the instruction set.
#pragma once

#include "base/array.hpp"

namespace bosket::kernel {

// Widths that kernels vectorise over are whole multiples of this.
inline constexpr Index column_run = 8;

// out[i][j] += the sum over t < depth of left[i * row_step + t * depth_step] * right[t][j].
struct Product {
  Index rows;
  Index depth;
  Index columns;  // a multiple of column_run
  const double* left;
  Index row_step;
  Index depth_step;
  const double* right;
  Index right_stride;
  double* out;
  Index out_stride;
};

void add_product(const Product& product);

}  // namespace bosket::kernel
