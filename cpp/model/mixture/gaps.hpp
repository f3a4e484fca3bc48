// Rows with missing cells under a Gaussian (Ghahramani and Jordan 1994). A row is completed with
// its conditional mean, after which the kernels for whole rows serve, up to a correction.
#pragma once

#include <vector>

#include "model/mixture/mixture.hpp"

namespace bosket {

class Gaps {
 public:
  // Notes the missing cells of a block, which must outlive their use.
  void find(const kernel::GaussianBlock& block);
  bool any() const { return !rows_.empty(); }

  // As Densities::evaluate, of the cells that are known.
  void evaluate(const Densities& densities, double* out);

  // The block as a Gaussian expects it, until the next call. The conditional covariances of the
  // missing cells, times `responsibilities`, are added to `second`, as in kernel::MomentSums.
  const kernel::GaussianBlock& expected(const kernel::Gaussian& gaussian,
                                        const double* responsibilities, double* second);

 private:
  struct Row {
    Index at, begin, end;  // its place in the block, and its stretch of `columns_`
  };
  std::span<const Index> columns_of(const Row& row) const {
    return std::span(columns_).subspan(row.begin, row.end - row.begin);
  }
  double complete(const Row& row, const kernel::Gaussian& gaussian);

  std::vector<Row> rows_;
  std::vector<Index> columns_;
  Matrix values_;
  Buffer<double> panel_;
  kernel::GaussianBlock completed_;
  Buffer<double> basis_, triangle_, offsets_;  // of the row that was completed last
};

}  // namespace bosket
