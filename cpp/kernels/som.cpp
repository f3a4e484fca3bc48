#include "kernels/som.hpp"

namespace bosket::kernel {

void pull_points(const double* target, const double* shares, const MatrixBlock& points) {
  for (Index row = 0; row < points.rows; ++row) {
    double* __restrict values = points.data + row * points.stride;
    const double goal = target[row];
    for (Index at = 0; at < points.columns; ++at) values[at] += shares[at] * (goal - values[at]);
  }
}

}  // namespace bosket::kernel
