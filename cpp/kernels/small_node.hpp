// The gains of all columns of a tree node at once, where the node has so few rows that building a
// histogram would cost more than filling it.
#pragma once

#include "base/array.hpp"

namespace bosket::kernel {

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
  return (low <= threshold) & (threshold < high) ? threshold : low;
}

struct SmallNode {
  Index rows;
  const double* weights;
  const double* excesses;  // weight times the deviation from the node's mean
  double weight;
  const double* keys;  // [row][column]: values, or anything in their order
  Index stride;        // a multiple of 8
};

// The greatest sum of squares between the sides of any cut, for each of `stride` columns; minus
// infinity for a constant one.
void best_gains(const SmallNode& node, double* out);

// The same for the one cut at each column's share of its range.
void random_gains(const SmallNode& node, const double* shares, double* out);

}  // namespace bosket::kernel
