// The cut of extremely randomized trees: a threshold drawn evenly from a column's range in a node.
#pragma once

#include <array>

#include "base/random.hpp"
#include "tree/split/histogram.hpp"

namespace bosket {

// A node's streams 0 and 1 are its children's.
inline Random stream_of_column(Random of_node, Index column) { return of_node.stream(2 + column); }

class RandomCut {
 public:
  // The sums on either side of the threshold, and of the missing values, as far as there are any.
  // Each bin has the greatest of its ranks. The histogram lasts until the next call.
  Histogram operator()(const RankedColumn& column, const Ranks& ranks, const LabelStatistics& terms,
                       Random random);

  // Of the last call; infinite if the known values are all equal.
  double threshold() const { return threshold_; }

 private:
  double threshold_ = infinity;
  Buffer<Rank> gathered_;
  std::array<Rank, 3> ranks_;
  Buffer<double> sums_;
};

}  // namespace bosket
