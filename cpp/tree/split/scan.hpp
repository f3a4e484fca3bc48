// The second half of a split search: where to cut a histogram in two.
#pragma once

#include <array>
#include <cmath>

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

// A threshold that parts two neighbouring values: low <= threshold < high.
inline double midpoint(double low, double high) {
  const double middle = low / 2 + high / 2;
  return low <= middle && middle < high ? middle : low;
}

// The same, but between 0.1 and 0.7 it is 0.4 and not 0.39999999999999997. So a value that lies
// halfway in decimal goes left, in any precision.
inline double decimal_midpoint(double low, double high) {
  static constexpr auto powers_of_ten = [] {
    std::array<double, 23> powers = {1};  // all that are exact
    for (std::size_t at = 1; at < powers.size(); ++at) powers[at] = 10 * powers[at - 1];
    return powers;
  }();
  const double middle = midpoint(low, high), size = std::max(std::abs(low), std::abs(high));
  if (!(size > 1e-11 && size < 1e9)) return middle;
  const double scale = powers_of_ten[(36 - std::ilogb(size)) * 3 / 10];  // for about 11 digits
  const double decimal = std::nearbyint(middle * scale) / scale;
  const bool same = std::abs(decimal - middle) <= 4 * unit_roundoff * size;
  return same && low <= decimal && decimal < high ? decimal + 0.0 : middle;
}

inline double sum_of(const double* sums, Index count) {
  return std::accumulate(sums, sums + count, 0.0);
}

// x log2 x, and 0 for what is not positive. Weights are mostly small whole numbers.
inline double x_log_x(double x) {
  static const auto table = [] {
    std::vector<double> products(1 << 16);
    for (std::size_t i = 1; i < products.size(); ++i) products[i] = i * std::log2(i);
    return products;
  }();
  if (x <= 0) return 0;
  const auto whole = static_cast<int>(std::min<double>(x, table.size() - 1));
  return whole == x ? table[whole] : x * std::log2(x);
}

// The entropy in bits of the class weights weight_of(0) to weight_of(classes - 1), times their sum.
template <class WeightOf>
double information(Index classes, WeightOf weight_of) {
  double total = 0, parts = 0;
  for (Index k = 0; k < classes; ++k) {
    total += weight_of(k);
    parts += x_log_x(weight_of(k));
  }
  return x_log_x(total) - parts;
}

inline double information(const double* weights, Index classes) {
  return information(classes, [=](Index k) { return weights[k]; });
}

// The class weights of all bins together.
inline void pool(const Histogram& histogram, std::vector<double>& totals) {
  totals.assign(histogram.width, 0);
  if (histogram.width == 2) {  // in registers, where an addition need not wait for the last store
    double first = 0, second = 0;
    for (Index bin = 0; bin < histogram.count; ++bin) {
      first += histogram[bin][0];
      second += histogram[bin][1];
    }
    totals = {first, second};
    return;
  }
  for (Index bin = 0; bin < histogram.count; ++bin) {
    for (Index label = 0; label < histogram.width; ++label) totals[label] += histogram[bin][label];
  }
}

// The information gained by giving each bin a branch of its own.
inline double information_gained(const Histogram& histogram, const std::vector<double>& totals) {
  double gained = information(totals.data(), histogram.width);
  for (Index at = 0; at < histogram.count; ++at)
    gained -= information(histogram[at], histogram.width);
  return gained;
}

}  // namespace bosket
