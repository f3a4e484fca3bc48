// Sums of squared or absolute differences between two blocks of sparse rows, with the bits of the
// scalar formula. One sweep over the columns adds each entry's term to all the pairs of its row.
#pragma once

#include "kernels/distance_tile.hpp"

namespace bosket::kernel {

// The most rows of the two blocks. The sums of their pairs stay in the nearest cache.
inline constexpr Index sweep_height = 48, sweep_width = 96;

struct BlockEntry {
  std::int32_t column;
  std::int32_t row;  // within the block
  double value;
};

struct SweptBlock {
  const BlockEntry* entries;  // by ascending column, and then one in column INT32_MAX
  Index rows;
};

// For the Euclidean distance, squared or not, and Manhattan's.
void sweep_blocks(Distance kind, SweptBlock down, SweptBlock across, double* out, Index stride);

}  // namespace bosket::kernel
