// How the assignment step finds a row's two nearest centres among the lanes of float32 vectors.
#pragma once

#include <functional>

#include "base/rounding.hpp"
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
inline constexpr float up = upward(7, float32_roundoff);
inline constexpr float down = downward(7, float32_roundoff);

// A key is a lower bound on a squared distance whose last bits are replaced by the slot's place in
// its group. Keys order as integers, so one minimum finds both the value and the slot. (Negative
// ones order wrongly among themselves, but two of them leave the row undecided in any case.)
struct TwoLeast {
  Ints first = splat(INT32_MAX);
  Ints second = splat(INT32_MAX);

  void insert(Ints keys) {
    second = min(second, max(first, keys));
    first = min(first, keys);
  }
};

// An upper bound on a squared distance s from its key, without a look at the centre c. With errors
// r and a, s <= key + 2 r (|x|^2 + |c|^2) + 2 a. As |c| <= |x| + sqrt(s) and 2 p q <= p^2 / 4 + 4
// q^2, |c|^2 <= 1.25 |x|^2 + 5 s. So s (1 - 10 r) <= key + 4.5 r |x|^2 + 2 a, and 1 + 11 r exceeds
// 1 / (1 - 10 r) for the tiny r of short rows. The limit keeps |c| short of clipping too.
inline Floats upper_bound_of(Ints keys, Floats row_squares, Float32Error error) {
  const Floats slack = 5 * error.relative * row_squares + 3 * error.absolute;
  const Floats upper_bound = (Floats(max(keys, Ints{})) + slack) * (up + 11 * error.relative);
  return max(row_squares, upper_bound) < float32_limit * float32_limit / 16 ? upper_bound
                                                                            : unbounded;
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

// The sums over the lanes of `Count` rows, likewise, or whatever else `join` makes of two.
template <int Count, class Join = std::plus<>>
[[gnu::always_inline]] inline Floats across_lanes(const Floats* rows, Join join = {}) {
  if constexpr (Count == 1) {
    return *rows;
  } else {
    const Floats a = across_lanes<Count / 2>(rows, join);
    const Floats b = across_lanes<Count / 2>(rows + Count / 2, join);
    return join(alternate_lanes<0>(a, b), alternate_lanes<1>(a, b));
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
