#pragma once

#include <vector>

#include "metric/metric.hpp"

namespace bosket {

// A column of Gower's distance. Two values differ by min(|a - b| / range, 1), so a nominal column
// is one of level numbers with a range of 1.
struct GowerColumn {
  double weight;
  double range;
  bool asymmetric;  // two zeros say nothing
};

// The weighted mean difference over the columns that both rows have (Gower 1971). NaN is missing.
class GowerMetric final : public Metric {
 public:
  // Two rows with no column in common are at NaN if `lenient`, and otherwise as far apart as can
  // be, unless they are copies.
  GowerMetric(DenseRows table, std::vector<GowerColumn> columns, bool lenient)
      : table_(table), columns_(std::move(columns)), lenient_(lenient) {}

  Index size() const override { return table_.rows; }
  Signature signature() const override { return {0, 0, table_.columns}; }
  double distance(RowId row, const Metric& other, RowId column) const override;
  void tile(const Tile& tile) const override;

 private:
  double undefined(RowId row, const GowerMetric& other, RowId column) const;

  DenseRows table_;
  std::vector<GowerColumn> columns_;
  bool lenient_;
};

}  // namespace bosket
