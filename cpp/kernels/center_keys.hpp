// How the assignment step finds a row's two nearest centres among the lanes of float32 vectors.
#pragma once

#include "kernels/nearest_center.hpp"
#include "kernels/rows.hpp"
#include "kernels/simd.hpp"

namespace bosket::kernel::center_keys {

using Floats = Vec<float>;
using Ints = Vec<std::int32_t>;
inline constexpr int width = lanes<float>;
inline constexpr int run_vectors = slot_run / width;

inline constexpr float unbounded = std::numeric_limits<float>::infinity();

// Factors that push a float32 result past its own rounding, and past that of the float64 formula.
inline constexpr float up = 1 + 0x1p-21f;
inline constexpr float down = 1 - 0x1p-21f;

// A key is a lower bound on a squared distance whose last bits are replaced by the slot's place in
// its group. Keys order as integers, so one minimum finds both the value and the slot. (Negative
// ones order wrongly among themselves, but two of them leave the row doubtful in any case.)
struct TwoLeast {
  Ints first = splat(INT32_MAX);
  Ints second = splat(INT32_MAX);

  void insert(Ints keys) {
    second = min(second, max(first, keys));
    first = min(first, keys);
  }
};

// The most that a short row's squared distance s can be. Its key is below s by at most twice the
// error, in which the centre's square is at most 1.25 |x|^2 + 5 s.
inline Floats ceiling_of(Ints keys, Floats row_squares, SketchError error) {
  const Floats slack = 5 * error.relative * row_squares + 3 * error.absolute;
  const Floats ceiling = (Floats(max(keys, Ints{})) + slack) * (up + 11 * error.relative);
  return max(row_squares, ceiling) < sketch_limit * sketch_limit / 16 ? ceiling : unbounded;
}

// A tournament over the lanes of `Count` rows, all played at once: each row keeps width / Count
// lanes of the result.
template <int Count>
[[gnu::always_inline]] inline TwoLeast across_lanes(const TwoLeast* rows) {
  if constexpr (Count == 1) {
    return {rows->first, rows->second};  // GCC would copy the whole in halves, which stalls
  } else {
    const TwoLeast a = across_lanes<Count / 2>(rows), b = across_lanes<Count / 2>(rows + Count / 2);
    TwoLeast merged{
        alternate_lanes<0>(a.first, b.first),
        min(alternate_lanes<0>(a.second, b.second), alternate_lanes<1>(a.second, b.second))};
    merged.insert(alternate_lanes<1>(a.first, b.first));
    return merged;
  }
}

// The sums over the lanes of `Count` rows, likewise.
template <int Count>
[[gnu::always_inline]] inline Floats across_lanes(const Floats* rows) {
  if constexpr (Count == 1) {
    return *rows;
  } else {
    const Floats a = across_lanes<Count / 2>(rows), b = across_lanes<Count / 2>(rows + Count / 2);
    return alternate_lanes<0>(a, b) + alternate_lanes<1>(a, b);
  }
}

// Calls visit(c, lower bounds on the squared distances to the centre of slot `first` + c) for each
// c below `Count`, with a row in each lane. The slots lie in one run.
template <int Count, class Dimensions, class Coordinate, class Visit>
[[gnu::always_inline]] inline void score_rows(const CenterSlots& centers, Index first,
                                              Floats row_squares, Dimensions dimensions,
                                              Coordinate coordinate, Visit visit) {
  const float* panel = centers.panels + (first & -slot_run) * dimensions + (first & (slot_run - 1));
  const Floats shrink = splat(1 - centers.error.relative);
  const Floats start = row_squares * shrink - centers.error.absolute;
  Floats totals[Count];
  unrolled<Count>(
      [&](int c) { totals[c] = multiply_add(splat(centers.squares[first + c]), shrink, start); });
  for (Index dimension = 0; dimension < dimensions; ++dimension) {
    const Floats values = coordinate(dimension);
    unrolled<Count>([&](int c) {
      totals[c] = multiply_add(splat(panel[dimension * slot_run + c]), values, totals[c]);
    });
  }
  unrolled<Count>([&](int c) { visit(c, Ints(totals[c])); });
}

}  // namespace bosket::kernel::center_keys
