// The two passes that build a k-d tree.
#pragma once

#include "base/array.hpp"

namespace bosket::kernel {

// The points at positions [begin, end), stored by coordinate in a Buffer, and their row numbers.
struct PointRange {
  double* coordinates;
  Index stride;
  Index dimensions;
  RowId* rows;
  Index begin;
  Index end;
};

// Writes the least and the greatest value of each coordinate. The range is not empty.
void bound_points(const PointRange& points, double* low, double* high);

// Moves the points whose coordinate `axis` is at most `cut` to the front; returns where they end.
Index split_points(const PointRange& points, Index axis, double cut);

}  // namespace bosket::kernel
