#pragma once

#include <mutex>
#include <optional>

#include "centers/centers.hpp"
#include "metric/postings.hpp"

namespace bosket {

// Estimates each distance from a dot product, which costs only the row's stored values, and turns
// to the formula where the estimate cancels or two estimates are close.
class SparseCenters final : public Centers {
 public:
  SparseCenters(const SparseMetric& rows, const Matrix& centers);

  Buffer<Label> nearest(RowIds rows) const override;
  double exact_distance(RowId row, Label center) const override;
  void distances(RowIds rows, const Label* labels, double* out) const override;
  void all_distances(double* out) const override;

 private:
  double from_product(RowId row, Label center, double product) const;

  // Calls use(at, its products with the centres, padded to the stride) for each of the rows, in
  // parallel.
  template <class Use>
  void for_each_row(RowIds rows, Use use) const;

  const SparseMetric& rows_;
  const Matrix& centers_;
  Index stride_;
  Buffer<double> transposed_;
  Buffer<double> squares_;
  mutable std::mutex compressing_;
  mutable std::atomic<bool> is_compressed_ = false;
  mutable OwnedSparseRows compressed_;
  mutable std::optional<SparseMetric> compressed_metric_;
};

}  // namespace bosket
