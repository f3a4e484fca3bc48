// The online step of a self-organising map.
#pragma once

#include "kernels/dense.hpp"

namespace bosket::kernel {

// Moves each column of `points` its share of the way to `target`.
void pull_points(const double* target, const double* shares, const MatrixBlock& points);

}  // namespace bosket::kernel
