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

// Orthogonal transformations of the rows of a strip of a matrix, which stays in cache throughout.
inline constexpr Index strip_width = 32;

// Multiplies `rows` rows by I - normal normal'.
void reflect_strip(const double* normal, Index rows, double* strip);

// A Givens rotation of a row and the next.
struct Rotation {
  Index row;
  double cos;
  double sin;
};
void rotate_strip(std::span<const Rotation> rotations, double* strip);

}  // namespace bosket::kernel
