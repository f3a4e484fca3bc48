// Cuts of a tree node's rows by many columns at once, a column in each lane.
#pragma once

#include <array>

#include "kernels/histogram.hpp"

namespace bosket::kernel {

inline constexpr Index column_batch = 8;
using ByColumn = std::array<double, column_batch>;

// The right side is the node less the left, so a tiny one may come out as nothing, or less.
template <class Doubles>
Doubles weight_of_rest(double weight, Doubles left) {
  const Doubles rest = weight - left;
  return rest < 1e-13 * weight ? 1e-13 * weight : rest;
}

// A share of the way from `low` to `high`, and short of `high`.
template <class Doubles>
Doubles threshold_at(Doubles share, Doubles low, Doubles high) {
  const Doubles threshold = low * (1 - share) + high * share;
  return ((low <= threshold) & (threshold < high)) ? threshold : low;
}

// A node of so few rows that building a histogram would cost more than filling it.
struct SmallNode {
  Index rows;
  const double* weights;
  const double* excesses;  // weight times the deviation from the node's mean
  double weight;
  const double* keys;  // [row][column]: values, or anything in their order
  Index stride;        // a multiple of column_batch
};

// The greatest sum of squares between the sides of any cut, for each of `stride` columns; minus
// infinity for a constant one.
void best_gains(const SmallNode& node, double* out);

// The same for the one cut at each column's share of its range.
void random_gains(const SmallNode& node, const double* shares, double* out);

struct RankRanges {
  ByColumn missing;  // given: the rank of a missing value
  ByColumn least, greatest;
  ByColumn last_known;  // the greatest that is not missing, or else zero
};

// Of `ranks`, which has column_batch for each row.
void rank_ranges(const std::int32_t* ranks, Index rows, RankRanges& ranges);

// Writes sums[side][label][column] for the rows up to `last_left`, those beyond it, and those
// beyond `last_known`, which is null if there are none.
void sum_sides(const std::int32_t* ranks, const LabelStatistics& terms, const ByColumn& last_left,
               const ByColumn* last_known, double* sums);

}  // namespace bosket::kernel
