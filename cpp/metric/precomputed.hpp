#pragma once

#include <algorithm>
#include <optional>

#include "metric/metric.hpp"

namespace bosket {

// Distances that the user supplies: one row of the matrix for each row of the metric, one column
// for each training row. Among the training rows themselves the upper triangle counts, so that
// rounding in the user's matrix cannot make a pair's distance depend on which row asks.
class PrecomputedMetric final : public Metric {
 public:
  // `own_columns` gives the column that stands for each row, when rows of another matrix look at
  // this one. It is empty if row i is column i.
  explicit PrecomputedMetric(DenseRows matrix, RowIds own_columns = {});

  // Spares the look at a matrix that bosket has mirrored itself.
  static PrecomputedMetric known_symmetric(DenseRows matrix) { return {matrix, {}, true}; }

  Index size() const override { return matrix_.rows; }
  bool accepts(const Metric& other) const override;
  double distance(RowId row, const Metric& other, RowId column) const override;
  void tile(const Tile& tile) const override;

 private:
  PrecomputedMetric(DenseRows matrix, RowIds own_columns, bool symmetric)
      : matrix_(matrix), own_columns_(own_columns), symmetric_(symmetric) {}

  DenseRows matrix_;
  RowIds own_columns_;
  bool symmetric_;  // to the last bit, so that a pair may be read from whichever side is faster
};

// The upper triangle alone, row by row, as SciPy stores it.
class CondensedMetric final : public Metric {
 public:
  CondensedMetric(Reals distances, Index rows) : distances_(distances), rows_(rows) {}

  // Pair (low, high) is at row_offset(rows, low) + high.
  static Index row_offset(Index rows, Index low) { return low * (2 * rows - low - 3) / 2 - 1; }

  Index size() const override { return rows_; }
  bool accepts(const Metric& other) const override { return &other == this; }
  double distance(RowId row, const Metric&, RowId column) const override {
    const auto [low, high] = std::minmax(row, column);
    return low == high ? 0 : distances_[row_offset(rows_, low) + high];
  }
  void tile(const Tile& tile) const override {
    tile.fill([&](RowId row, RowId column) { return distance(row, *this, column); });
  }

 private:
  Reals distances_;
  Index rows_;
};

// An entry of a square matrix that differs from its mirror image by more than `tolerance`.
std::optional<std::pair<Index, Index>> find_asymmetry(DenseRows matrix, double tolerance);

}  // namespace bosket
