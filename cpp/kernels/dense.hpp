// Eigen's dense linear algebra, at the width of this instruction set. Its last bits depend on that.
#pragma once

#include "base/array.hpp"

namespace bosket::kernel {

// A block of a row-major matrix, or the transpose of one. Eigen's own types stay on either side of
// the kernels' table, as their alignment differs between instruction sets.
struct MatrixBlock {
  double* data;
  Index rows;
  Index columns;
  Index stride;
  bool transposed = false;
};

// out = left * right.
void multiply(const MatrixBlock& left, const MatrixBlock& right, const MatrixBlock& out);

// Replaces a lower triangle by its Cholesky factor. Returns how many leading columns have one.
Index cholesky(const MatrixBlock& square);

// right = inverse(lower) * right.
void solve_lower(const MatrixBlock& lower, const MatrixBlock& right);

}  // namespace bosket::kernel
