#pragma once

#include "metric/formula.hpp"
#include "metric/metric.hpp"

namespace bosket {

// Any distance between vectors on sparse rows, which must outlive the metric.
class SparseMetric final : public Metric, public SparseEmbedding {
 public:
  SparseMetric(SparseRows table, Formula formula);

  const SparseRows& table() const { return table_; }
  const Formula& formula() const { return formula_; }

  // The sum over a row's columns of its term against zero: for the Euclidean and cosine
  // distances, its squared length.
  double total(RowId row) const { return totals_[row]; }

  Index size() const override { return table_.rows; }
  Signature signature() const override { return {int(formula_.kind), formula_.p, table_.columns}; }
  double distance(RowId row, const Metric& other, RowId column) const override;
  void tile(const Tile& tile) const override;
  const SparseEmbedding* sparse_embedding() const override;
  std::uint64_t fingerprint(RowId row) const override;

  void embed(RowId row, std::vector<SparseEntry>& out) const override;
  double outer(double distance) const override;
  std::optional<double> disjoint_distance() const override;

 private:
  SparseRows table_;
  Formula formula_;
  Buffer<double> totals_;
};

}  // namespace bosket
