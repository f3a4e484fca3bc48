#pragma once

#include "metric/metric.hpp"

namespace bosket {

// The Jaccard or the Dice distance between the sets of nonzero columns, on a copy as bits.
class BinaryMetric final : public Metric {
 public:
  BinaryMetric(DenseRows table, bool dice);

  Index size() const override { return rows_; }
  Signature signature() const override { return {dice_, 0, words_}; }
  double distance(RowId row, const Metric& other, RowId column) const override;
  void tile(const Tile& tile) const override;

 private:
  bool dice_;
  Index rows_;
  Index words_;
  Buffer<Mask> bits_;
};

}  // namespace bosket
