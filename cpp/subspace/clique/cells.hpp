// CLIQUE's grid: each value as the number of its interval.
#pragma once

#include "runtime/buffer.hpp"

namespace bosket {

using Interval = std::uint8_t;

// For a value beyond its column's range, and for all of a column without width.
inline constexpr Interval no_interval = 255;

// Stored by column.
struct IntervalTable {
  const Interval* intervals;
  Index rows;
  Index columns;

  Interval operator()(Index row, Index column) const { return intervals[column * rows + row]; }
};

// Cuts each [low, high] into equal intervals. The top edge belongs to the last.
Buffer<Interval> interval_cells(const DenseRows& table, const double* lows, const double* highs,
                                int intervals);

// The rows that lie in one of the units, which have an interval for each of `dims` and ascend.
Buffer<Index> rows_in_units(const IntervalTable& cells, std::span<const std::int32_t> dims,
                            std::span<const Interval> units);

}  // namespace bosket
