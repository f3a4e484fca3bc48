#pragma once

#include "kernels/rows.hpp"
#include "linalg/matrix.hpp"
#include "metric/dense.hpp"
#include "metric/sparse.hpp"

namespace bosket {

// Weighted rows that can be averaged: a dense or sparse metric, squared Euclidean or cosine. Under
// the cosine each row counts as its unit vector, and centres have unit length.
class Observations {
 public:
  Observations(const Metric& metric, Weights row_weights);

  const Metric& metric() const { return metric_; }
  const DenseMetric* dense() const { return dense_; }
  const SparseMetric* sparse() const { return sparse_; }
  const Formula& formula() const { return dense_ ? dense_->formula() : sparse_->formula(); }
  bool spherical() const { return formula().kind == Distance::cosine; }

  Index size() const { return metric_.size(); }
  Index dimensions() const { return dense_ ? dense_->table().columns : sparse_->table().columns; }

  // About how many values a row stores.
  Index row_cost() const;

  // What a row is multiplied by before it is averaged.
  double scale(RowId row) const;

  // The given rows as centres.
  Matrix take(RowIds rows) const;

  // See kernel::accumulate_rows.
  void accumulate(std::span<const kernel::RowTerm> terms, Matrix& high, Matrix& low) const;

  Weights weights;

 private:
  const Metric& metric_;
  const DenseMetric* dense_;
  const SparseMetric* sparse_;
};

}  // namespace bosket
