// The assignment step of k-means on float32 copies, with Yinyang's bounds (Ding and others 2015).
//
// Centres sit in slots, and consecutive slots form groups. A row keeps an upper bound on the
// distance to its own centre and, for each group, a lower bound on the distances to the group's
// other centres. With one group these are Hamerly's bounds. All rounding is accounted for, so a
// row that the kernel decides has the nearest centre of the float64 formula.
//
// A few centres in few dimensions cost less to measure than bounds cost to keep. Then there are no
// bounds, and each lane takes a row through all the centres. A few centres in many dimensions would
// leave most lanes idle, so they take dot products, with a dimension in each lane.
//
// Among many centres in many dimensions, most groups are ruled out on quantised copies.
#pragma once

#include "base/array.hpp"

namespace bosket::kernel {

// Groups are whole multiples of this many slots.
inline constexpr Index slot_run = 16;

// Long products are summed in stretches of this many terms, which keeps their rounding small.
inline constexpr Index product_stretch = 64;

// The most centres that can go without bounds.
inline constexpr Index most_few_centers = 32;

// The squared length of a slot without a centre.
inline constexpr float vacant_square = 0x1p120f;

// The most rows in one call.
inline constexpr Index center_block = 1024;

// The squared distance computed for a row x and a centre c is off by at most
// relative * (|x|^2 + |c|^2) + absolute.
struct Float32Error {
  float relative;
  float absolute;
};

// A value is about its row's step times a code from -largest_code to largest_code. A row's codes
// are stored plus largest_code, and their products with a centre's over a stretch fit in 16 bits.
inline constexpr int largest_code = 31;
inline constexpr Index code_stretch = 32;

struct Quantized {
  Index width = 0;           // a multiple of code_stretch, or 0 if there is no such copy
  const std::int8_t* codes;  // row-major; for centres, [run][dimension / 4][slot in run][4]
  const float* steps;
  const float* lengths;         // at least those of the row and of its copy
  const float* errors;          // at least the distance between the two
  const std::int32_t* offsets;  // for centres: what the shift of a row's codes adds to a product
};

struct CenterSlots {
  Index dimensions;
  Index groups;
  Index group_size;
  Index few;             // how many centres there are, if they go without bounds; else 0
  Index dot_products;    // how many there are, if they take dot products; else 0
  const float* panels;   // -2 c, as [run of slots][dimension][slot in run]; else row-major
  const float* squares;  // |c|^2 by slot
  Float32Error error;
  // At least how far each centre, and the farthest of each group, moved since the last call.
  const float* drifts;
  const float* group_drifts;
  Quantized quantized;
};

// The arrays have room for `count` rounded up to slot_run.
struct BoundedRows {
  Index count;
  const float* rows;  // row-major; for few centres, [run of rows][dimension][row in run]
  const float* squares;
  std::int32_t* slots;
  float* upper;
  float* lower;  // [group][row], a group's rows rounded up as above
  Quantized quantized;
};

// Rows by their place in the block, ascending.
struct Reassigned {
  Index moved_count;
  Index undecided_count;
  std::int32_t moved[center_block];      // decided, and in another slot than before
  std::int32_t undecided[center_block];  // too close to call: the caller refines them
};

void reassign_block(const CenterSlots& centers, const BoundedRows& rows, Reassigned& out);

struct LeastKeys {
  Index at;  // of a least key
  double least;
  double second;
};

// Turns each of `stride` products into the key offset - factor * product.
LeastKeys least_keys(double* products, const double* offsets, const double* factors, Index stride);

}  // namespace bosket::kernel
