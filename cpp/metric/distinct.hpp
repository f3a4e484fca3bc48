#pragma once

#include "metric/subset.hpp"

namespace bosket {

// The rows of a metric, with copies folded into one point if it is embedded. Copies tie with
// each other in every comparison, and a pile of them would make most searches quadratic.
class DistinctRows {
 public:
  explicit DistinctRows(const Metric& rows);
  DistinctRows(const DistinctRows&) = delete;

  // The points, in the order of their first rows.
  const Metric& points() const { return points_; }
  Index row_count() const { return std::ssize(counts_); }
  bool has_copies() const { return first_rows_.size() < counts_.size(); }
  RowId first_row(RowId point) const { return first_rows_[point]; }
  Index count(RowId point) const { return counts_[first_rows_[point]]; }
  Buffer<RowId> point_of_each_row() const;

  // The next higher row that is a copy of this one, or `none`.
  static constexpr RowId none = -1;
  RowId next_copy(RowId row) const { return next_copies_[row]; }

  // Calls visit(row) for the rows of a point other than its first.
  template <class Visit>
  void for_each_copy(RowId point, Visit visit) const {
    for (RowId row = first_row(point); (row = next_copy(row)) != none;) visit(row);
  }

 private:
  Buffer<RowId> find_first_rows(const Metric& rows);

  Buffer<RowId> next_copies_;
  Buffer<RowId> counts_;  // by row: 0 for a copy
  Buffer<RowId> first_rows_;
  Subset points_;
};

}  // namespace bosket
