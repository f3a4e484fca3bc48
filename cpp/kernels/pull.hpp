#pragma once

#include "base/array.hpp"

namespace bosket::kernel {

// Moves each point of a panel, stored by coordinate, its share of the way to `target`. Not fused.
void pull_points(const double* target, Index dimensions, std::span<const double> shares,
                 double* panel, Index stride);

}  // namespace bosket::kernel
