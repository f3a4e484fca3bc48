#pragma once

#include <mutex>
#include <optional>

#include "centers/centers.hpp"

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
  // The centres without their zeros, for the formula. Starting centres are rows: they are as sparse
  // as the data, and the ones most often tied.
  struct Compressed {
    Compressed(const Matrix& centers, Formula formula);
    Buffer<std::int64_t> starts;
    Buffer<std::int32_t> indices;
    Buffer<double> values;
    std::optional<SparseMetric> metric;
  };

  double from_product(RowId row, Label center, double product) const;

  // Calls use(at, its products with the centres) for each of the rows, in parallel.
  template <class Use>
  void for_each_row(RowIds rows, Use use) const;

  const SparseMetric& rows_;
  const Matrix& centers_;
  Index stride_;
  Buffer<double> transposed_;
  Buffer<double> squares_;
  mutable std::mutex compressing_;
  mutable std::atomic<bool> is_compressed_ = false;
  mutable std::optional<Compressed> compressed_;
};

}  // namespace bosket
