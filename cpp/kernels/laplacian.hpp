// A graph's Laplacian times a block of vectors. The vectors are interleaved, so that an edge costs
// one load and one multiply-add for a whole run of them.
#pragma once

#include "kernels/product.hpp"

namespace bosket::kernel {

// With (A x)_i = diagonal_i x_i + the sum over i's edges of weight * (x_i - x_j). Summing
// differences keeps the digits of a smooth x, whose image is tiny.
struct LaplacianRows {
  const std::int64_t* starts;
  const RowId* neighbors;
  const double* weights;
  const double* diagonal;
  Index width;  // a multiple of column_run
  const double* x;
  double* out;  // A x
  // With `b`, out = b - A x. With `steps` too, out = x + step * (b - A x): a sweep of Jacobi's.
  const double* b = nullptr;
  const double* steps = nullptr;
};

void apply_laplacian(const LaplacianRows& rows, Index begin, Index end);

// Turns distances into exp(-gamma * distance^2).
void gaussian_affinities(std::span<double> distances, double gamma);

}  // namespace bosket::kernel
