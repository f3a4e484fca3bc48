// Lower bounds on the distances from rows to a group of centres, by products of their codes. A
// vector holds four times as many of those as of float32 values.
#pragma once

#include <algorithm>

#include "kernels/center_keys.hpp"

namespace bosket::kernel::center_keys {

using Shorts = Vec<std::int16_t>;

// The products of the bytes, added in twos. Those of `a` are not negative.
inline Shorts paired_byte_products(Ints a, Ints b) {
#if defined(__AVX512F__)
  return Shorts(_mm512_maddubs_epi16(__m512i(a), __m512i(b)));
#elif defined(__AVX2__)
  return Shorts(_mm256_maddubs_epi16(__m256i(a), __m256i(b)));
#else
  const Shorts low = Shorts(Vec<std::uint16_t>(b) << 8) >> 8;
  return (Shorts(a) & 0xff) * low + (Shorts(a) >> 8) * (Shorts(b) >> 8);
#endif
}

inline constexpr int screened_rows = vector_registers / 4 / run_vectors;  // at once

// The products of some rows' codes with those of a run of centres. Not inlined, as its sums need
// all the registers.
[[gnu::noinline, gnu::flatten]] inline void multiply_codes(const Quantized& rows,
                                                           const std::int32_t* list,
                                                           const std::int8_t* panel,
                                                           Ints (*out)[run_vectors]) {
  const auto for_each_sum = [](auto body) __attribute__((always_inline)) {
    unrolled<run_vectors * screened_rows>(
        [&](int at) { body(at / run_vectors, at % run_vectors); });
  };
  const std::int8_t* own[screened_rows];
  unrolled<screened_rows>([&](int r) { own[r] = rows.codes + list[r] * rows.width; });
  Ints products[screened_rows][run_vectors] = {};
  for (Index first = 0; first < rows.width; first += code_stretch) {
    Shorts sums[screened_rows][run_vectors] = {};
#pragma GCC unroll 2
    for (Index at = first; at < first + code_stretch; at += 4) {
      for_each_sum([&](int r, int v) {
        std::int32_t four;
        std::memcpy(&four, own[r] + at, 4);
        sums[r][v] +=
            paired_byte_products(splat(four), Ints(load(panel + at * slot_run + v * vector_bytes)));
      });
    }
    for_each_sum(
        [&](int r, int v) { products[r][v] += paired_products(sums[r][v], Shorts{} + 1); });
  }
  for_each_sum([&](int r, int v) { out[r][v] = products[r][v]; });
}

// A lower bound on the distances to a group, for up to a vector of rows with one in each lane. With
// x' = step * codes, x.c <= x'.c' + |x - x'| |c'| + |x| |c - c'| by Cauchy and Schwarz.
[[gnu::flatten]] inline Floats screen_group(const CenterSlots& centers, const BoundedRows& block,
                                            Index group, const std::int32_t* list, Index count) {
  const Quantized &rows = block.quantized, &slots = centers.quantized;
  const float shrink = 1 - centers.error.relative;
  Floats by_row[width];
  std::fill_n(by_row, width, splat(unbounded));
  for (Index run = group * centers.group_size; run < (group + 1) * centers.group_size;
       run += slot_run) {
    Ints products[width][run_vectors];
    for (int r = 0; r < count; r += screened_rows)
      multiply_codes(rows, list + r, slots.codes + run * rows.width, products + r);
    for (int v = 0; v < run_vectors; ++v) {
      const Index at = run + v * width;
      const Ints offsets = load(slots.offsets + at);
      const Floats steps = load(slots.steps + at), squares = load(centers.squares + at);
      const Floats lengths = load(slots.lengths + at), errors = load(slots.errors + at);
      for (int r = 0; r < count; ++r) {
        const Index row = list[r];
        const Floats product = __builtin_convertvector(products[r][v] - offsets, Floats);
        const Floats most = product * steps * rows.steps[row] + lengths * rows.errors[row] +
                            errors * rows.lengths[row];
        by_row[r] = min(by_row[r], (squares + block.squares[row]) * shrink - 2 * most);
      }
    }
  }
  const Floats least = across_lanes<width>(by_row, [](Floats a, Floats b) { return min(a, b); });
  return sqrt(max(least - centers.error.absolute, Floats{})) * down;
}

}  // namespace bosket::kernel::center_keys
