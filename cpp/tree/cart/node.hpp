// A node as the search for its split sees it.
#pragma once

#include "tree/split/scan.hpp"

namespace bosket {

// On a prediction: a number, or the share of the second of two classes.
struct Bounds {
  double lower = -infinity;
  double upper = infinity;
};

// One output among the rows of a node.
struct RankedTarget {
  Buffer<double> deviations;  // from the median: distinct and ascending
  Buffer<Rank> ranks;         // of each row's, by its position in the node
};

// What the search knows of a node. The sums of a bin are, in this order: one for each class that
// occurs, or for each numeric output; the weight, for numeric outputs; the rows, if they matter.
struct CartNode {
  LabelStatistics terms;
  Index measures = 0;  // how many sums are of the first kind
  Index outputs = 1;
  bool numeric = false;
  std::vector<double> totals;  // of these sums
  std::vector<double> means;   // the totals over the weight
  double weight = 0;
  double slack = 0;        // gains closer than this differ by rounding alone
  double chance_gain = 0;  // what each further level of an irrelevant column gains on average
  double grid = 0;         // means of levels are compared in steps of this
  double min_leaf_weight = 0;

  // For sparse columns: the position among `terms` of each row of the node. Others have stale ones.
  Buffer<RowId> positions;

  std::vector<RankedTarget> targets;  // for absolute error, by output
  double loss = 0;                    // and that of the whole node

  // For monotonic constraints. The sums of a number are measured from `origin`.
  Bounds bounds;
  double origin = 0;
  double margin = 0;  // predictions closer than this differ by rounding alone

  // Whether a constrained column may give the two sides these predictions.
  bool allows(int direction, double left, double right) const {
    return (right - left) * direction >= -margin &&
           std::min(left, right) >= bounds.lower - margin &&
           std::max(left, right) <= bounds.upper + margin;
  }

  // Gains further apart than this cannot change which of the others wins.
  double wide_gap() const { return 1e4 * slack; }

  double weight_of(const double* sums) const {
    return numeric ? sums[measures] : sum_of(sums, measures) / outputs;
  }
};

}  // namespace bosket
