// The cuts of extremely randomized trees: thresholds drawn evenly from columns' ranges in a node.
#pragma once

#include <array>

#include "base/random.hpp"
#include "tree/cart/column_lanes.hpp"
#include "tree/split/histogram.hpp"

namespace bosket {

// A node's streams 0 and 1 are its children's.
inline Random stream_of_column(Random of_node, Index column) { return of_node.stream(2 + column); }

class RandomCuts {
 public:
  // For the ordered ones among at most kernel::column_batch columns.
  void draw(const RankedTable& table, RowIds columns, const LabelStatistics& terms, Random of_node);

  // Of a column, by its position among those. Infinite if its known values are all equal.
  double threshold(Index lane) const { return thresholds_[lane]; }

  // Its sums on either side of the threshold, and of the missing values, as far as there are any.
  // No rank in a bin exceeds the bin's own. The histogram lasts until the next call.
  Histogram histogram(Index lane);

 private:
  // Two ways to `last_left_`, the rank that stands for each threshold.
  void look_up_rows(const std::int32_t* ranks, Index rows, Index count);
  void bisect(const RankedTable& table, RowIds columns);

  ColumnLanes lanes_;
  Index width_ = 0;
  kernel::RankRanges ranges_;
  kernel::ByColumn thresholds_, last_left_ = {};
  Buffer<std::int32_t> ranks_;
  Buffer<double> sums_, bin_sums_;
  std::array<Rank, 3> bin_ranks_;
};

}  // namespace bosket
