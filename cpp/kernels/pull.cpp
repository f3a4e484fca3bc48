#include "kernels/pull.hpp"

namespace bosket::kernel {

void pull_points(const double* target, Index dimensions, std::span<const double> shares,
                 double* __restrict panel, Index stride) {
  for (Index dimension = 0; dimension < dimensions; ++dimension, panel += stride) {
    const double goal = target[dimension];
    for (Index at = 0; at < std::ssize(shares); ++at) panel[at] += shares[at] * (goal - panel[at]);
  }
}

}  // namespace bosket::kernel
