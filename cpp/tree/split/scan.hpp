// The second half of a split search: where to cut a histogram in two.
#pragma once

#include <array>

#include "base/rounding.hpp"
#include "tree/split/histogram.hpp"

namespace bosket {

// Cut i puts the bins up to i on the left, and the others on the right.
struct CutRange {
  Index begin = 0;
  Index end = 0;
  Index size() const { return std::max<Index>(end - begin, 0); }
};

struct Cut {
  Index at = -1;
  double gain = -infinity;
};

// Narrows `cuts` to those that leave each side a total size_of(sums) of at least `least`.
template <class SizeOf>
CutRange with_sides_of(double least, SizeOf size_of, const Histogram& histogram, CutRange cuts) {
  Index first = 0, last = histogram.count - 1;
  for (double size = 0; first < cuts.end && (size += size_of(histogram[first])) < least;) ++first;
  for (double size = 0; last > first && (size += size_of(histogram[last])) < least;) --last;
  return {std::max(cuts.begin, first), std::min(cuts.end, last)};
}

// The one scan. gain_of(left) rates a cut by the sums of its left side, which build up in `left`:
// an array for a criterion of fixed width, else a span. A cut is taken if its gain exceeds
// `incumbent`, and the gain of the cut taken before by `slack`, so that the lowest wins ties.
//
// pass_over(at, left, incumbent) may move some bins from `at` on to the left, and return how
// many, if no cut among them exceeds the incumbent.
inline constexpr auto pass_over_none = [](Index, auto&, double) -> Index { return 0; };
template <class Sums, class GainOf, class PassOver = decltype(pass_over_none)>
[[gnu::noinline]] Cut best_cut(const Histogram& histogram, CutRange cuts, Sums left, GainOf gain_of,
                               double incumbent, double slack, PassOver pass_over = {}) {
  std::ranges::fill(left, 0.0);
  const auto move_left = [&](Index bin) {
    const double* sums = histogram[bin];
    for (std::size_t label = 0; label < left.size(); ++label) left[label] += sums[label];
  };
  for (Index bin = 0; bin < std::min(cuts.begin, cuts.end); ++bin) move_left(bin);
  Cut best;
  for (Index at = cuts.begin; at < cuts.end; ++at) {
    if (const Index passed = pass_over(at, left, incumbent)) {
      at += passed - 1;
      continue;
    }
    move_left(at);
    if (const double gain = gain_of(left); gain > incumbent) {
      best = {at, gain};
      incumbent = gain + slack;
    }
  }
  return best;
}

inline double sum_of(const double* sums, Index count) {
  return std::accumulate(sums, sums + count, 0.0);
}

}  // namespace bosket
