// The filter of k-medoids, on distances rounded down to bfloat16, the first half of a float32.
//
// A panel holds each row's distances to 64 candidates. Word w of a row has that of candidate w in
// its low half, and that of candidate w + 32 in its high half.
#pragma once

#include <bit>

#include "base/array.hpp"

namespace bosket::kernel {

inline constexpr Index panel_width = 64;
inline constexpr Index panel_words = panel_width / 2;

// Longer distances are cut to this, so that no sum overflows.
inline constexpr float bfloat16_limit = 0x1p60f;

inline float bfloat16_at(const std::uint32_t* row, Index candidate) {
  const std::uint32_t word = row[candidate % panel_words];
  return std::bit_cast<float>(candidate < panel_words ? word << 16 : word & 0xffff0000);
}

// Writes lower bounds on distance * scale, for `count` rows of panel_width distances.
void to_bfloat16(const double* distances, Index count, double scale, std::uint32_t* out);

// Exchanges rows and candidates in a square of a panel.
void mirror_square(const std::uint32_t* square, std::uint32_t* out);

// A row's place among the medoids, in the panel's unit.
struct NearestMedoids {
  float nearest;  // rounded up
  float second;   // rounded down
  float weight;
  Label slot;  // of the nearest medoid
};

// Adds what the rows would gain from each candidate as a further medoid to `gains`, and what they
// would then lose by the removal of their nearest to `losses`, which is [slot][candidate].
void filter_swaps(const std::uint32_t* panel, std::span<const NearestMedoids> rows, float* gains,
                  float* losses);

}  // namespace bosket::kernel
