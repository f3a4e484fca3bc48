#pragma once

#include <algorithm>
#include <optional>

#include "metric/metric.hpp"

namespace bosket {

// Distances that the user supplies: one row of the matrix for each row of the metric, one column
// for each training row.
class PrecomputedMetric final : public Metric {
 public:
  // `own_columns` gives the column that stands for each row, when rows of another matrix look at
  // this one. It is empty if row i is column i.
  explicit PrecomputedMetric(DenseRows matrix, RowIds own_columns = {})
      : matrix_(matrix), own_columns_(own_columns) {}

  Index size() const override { return matrix_.rows; }

  bool accepts(const Metric& other) const override {
    const auto* given = dynamic_cast<const PrecomputedMetric*>(&other);
    if (!given) return false;
    if (given->own_columns_.empty()) return given->size() == matrix_.columns;
    const auto [least, greatest] = std::ranges::minmax(given->own_columns_);
    return std::ssize(given->own_columns_) == given->size() && least >= 0 &&
           greatest < matrix_.columns;
  }

  double distance(RowId row, const Metric& other, RowId column) const override {
    const RowIds columns = static_cast<const PrecomputedMetric&>(other).own_columns_;
    return matrix_(row, columns.empty() ? column : columns[column]);
  }

 private:
  DenseRows matrix_;
  RowIds own_columns_;
};

// An entry of a square matrix that differs from its mirror image by more than `tolerance`.
std::optional<std::pair<Index, Index>> find_asymmetry(DenseRows matrix, double tolerance);

}  // namespace bosket
