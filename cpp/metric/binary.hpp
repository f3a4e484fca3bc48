#pragma once

#include "metric/dense.hpp"

namespace bosket {

// The Jaccard or the Dice distance between the sets of nonzero columns, on a copy as bits.
// Hamming's takes the bits between two tables of zeros and ones, and otherwise the values.
class BinaryMetric final : public Metric {
 public:
  BinaryMetric(DenseRows table, Distance kind);

  Index size() const override { return rows_; }
  Signature signature() const override { return values_.signature(); }
  double distance(RowId row, const Metric& other, RowId column) const override;
  void tile(const Tile& tile) const override;

 private:
  bool needs_values(const BinaryMetric& other) const;

  DenseMetric values_;
  std::atomic<bool> has_levels_ = false;  // other than 0 and 1
  Index rows_;
  Index words_;
  Buffer<Mask> bits_;
};

}  // namespace bosket
