// Squared Euclidean distances between scattered rows of 16-bit integers, read where they lie.
#pragma once

#include "base/array.hpp"

namespace bosket::kernel {

// Rows are padded with zeros to a multiple of this, and tiles to a multiple of gathered_run.
inline constexpr Index gathered_padding = 32, gathered_run = 4;

// A row stands for its integers times `step`. No product of two rows may overflow 32 bits.
struct RowScale {
  float step;
  float squared_length;
};

struct GatheredTile {
  const std::int16_t* table;
  const RowScale* scales;
  Index width;
  RowIds rows;
  RowIds columns;
  float* out;  // with room for the padding
  Index out_stride;
  bool upper = false;  // whether only entries right of the diagonal are wanted
};

// A pair gets the same bits in any tile and in either order.
void gathered_squares(const GatheredTile& tile);

}  // namespace bosket::kernel
