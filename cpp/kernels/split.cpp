#include "kernels/split.hpp"

#include <algorithm>

#include "kernels/simd.hpp"

namespace bosket::kernel {
namespace {

// Which of values[at, at + 64) are at most `cut`. Lanes past `end` are arbitrary.
Mask low_values(const double* values, Index at, Index end, double cut) {
  Mask low = 0;
  if (at + mask_width <= end) {
    unrolled<mask_width / lanes<double>>([&](int vector) {
      const int shift = vector * lanes<double>;
      low |= at_most(load(values + at + shift), splat(cut)) << shift;
    });
    return low;
  }
  for (Index shift = 0; at + shift < end; shift += lanes<double>) {
    low |= at_most(load(values + at + shift), splat(cut)) << shift;
  }
  return low;
}

Mask before(Index at, Index end) { return first_bits(std::min(end - at, mask_width)); }

// Finds the misplaced points 64 at a time as bit masks, so that no branch depends on one value.
template <class Dimensions>
void exchange_misplaced(const PointRange points, Dimensions dimensions, const double* values,
                        Index middle, double cut) {
  Index left = points.begin - mask_width, right = middle - mask_width;
  for (Mask too_high = 0, too_low = 0;;) {
    while (!too_high) {
      if ((left += mask_width) >= middle) return;
      too_high = ~low_values(values, left, middle, cut) & before(left, middle);
    }
    while (!too_low) {
      right += mask_width;
      too_low = low_values(values, right, points.end, cut) & before(right, points.end);
    }
    for (int pairs = std::min(std::popcount(too_high), std::popcount(too_low)); pairs--;) {
      const Index a = left + pop_lowest(too_high), b = right + pop_lowest(too_low);
      std::swap(points.rows[a], points.rows[b]);
      for (Index dimension = 0; dimension < dimensions; ++dimension) {
        double* coordinate = points.coordinates + dimension * points.stride;
        std::swap(coordinate[a], coordinate[b]);
      }
    }
  }
}

}  // namespace

void bound_points(const PointRange& points, double* low, double* high) {
  for (Index dimension = 0; dimension < points.dimensions; ++dimension) {
    const double* values = points.coordinates + dimension * points.stride;
    Index at = points.begin;
    Vec<double> least = splat(values[at]), greatest = least;
    for (; at + 2 * lanes<double> <= points.end; at += 2 * lanes<double>) {
      const Vec<double> a = load(values + at), b = load(values + at + lanes<double>);
      least = min(least, min(a, b));
      greatest = max(greatest, max(a, b));
    }
    for (int step = 0; step < 2; ++step, at += lanes<double>) {
      const auto inside = lane_numbers<double>() < static_cast<double>(points.end - at);
      least = inside ? min(least, load(values + at)) : least;
      greatest = inside ? max(greatest, load(values + at)) : greatest;
    }
    low[dimension] = least_lane(least)[0];
    high[dimension] = -least_lane(-greatest)[0];
  }
}

Index split_points(const PointRange& points, Index axis, double cut) {
  const double* values = points.coordinates + axis * points.stride;
  Index middle = points.begin;
  for (Index at = points.begin; at < points.end; at += mask_width) {
    middle += std::popcount(low_values(values, at, points.end, cut) & before(at, points.end));
  }
  with_dimensions(points.dimensions, [&](auto dimensions) {
    exchange_misplaced(points, dimensions, values, middle, cut);
  });
  return middle;
}

}  // namespace bosket::kernel
