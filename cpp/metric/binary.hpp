#pragma once

#include "metric/metric.hpp"
#include "runtime/buffer.hpp"

namespace bosket {

// The Jaccard or the Dice distance between the sets of nonzero columns, on a copy of one bit a
// value.
class BinaryMetric final : public Metric {
 public:
  BinaryMetric(DenseRows table, bool dice);

  Index size() const override { return rows_; }
  bool accepts(const Metric& other) const override;
  double distance(RowId row, const Metric& other, RowId column) const override;
  void tile(const Tile& tile) const override;

 private:
  bool dice_;
  Index rows_;
  Index words_;
  Buffer<Mask> bits_;
};

}  // namespace bosket
