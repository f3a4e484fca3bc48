#pragma once

#include "linalg/matrix.hpp"
#include "metric/formula.hpp"
#include "metric/metric.hpp"

namespace bosket {

// The distances between the values of two rows of a dense table, which must outlive the metric.
class DenseMetric final : public Metric, public Embedding {
 public:
  DenseMetric(DenseRows table, Formula formula);

  const DenseRows& table() const { return table_; }
  const Formula& formula() const { return formula_; }

  // What `embed` multiplies a row by: under the cosine it comes to unit length.
  double scale(RowId row) const { return squares_.empty() ? 1 : 1 / std::sqrt(squares_[row]); }

  // The distance from each of `rows` to its own row of `other`; see kernel::pair_distances.
  void pairs(RowIds rows, const DenseMetric& other, RowIds columns, double* out) const;

  Index size() const override { return table_.rows; }
  Signature signature() const override { return {int(formula_.kind), formula_.p, table_.columns}; }
  double distance(RowId row, const Metric& other, RowId column) const override;
  void tile(const Tile& tile) const override;
  const Embedding* embedding() const override;

  Norm norm() const override;
  Index dimensions() const override { return table_.columns; }
  void embed(RowIds rows, double* out) const override;
  ReducedBounds reduced_bounds(double distance) const override;
  std::uint64_t fingerprint(RowId row) const override { return fingerprint_of(table_, row); }
  Fit fit() const override;

 private:
  DenseRows table_;
  Formula formula_;
  Buffer<double> squares_;  // squared lengths, under the cosine
};

// The metric that serves `formula` best on a dense table.
std::unique_ptr<Metric> dense_metric(DenseRows table, Formula formula);

// (rows - origin) * transform, in which the Mahalanobis distance is the Euclidean one. Each entry
// is summed in order and without fusing, so a row gets the same bits in any table.
Matrix whiten(DenseRows rows, std::span<const double> origin, const Matrix& transform);

}  // namespace bosket
