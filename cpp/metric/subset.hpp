#pragma once

#include "metric/metric.hpp"

namespace bosket {

// Some rows of a metric, numbered anew. Both arguments must outlive it.
class Subset final : public Metric, public Embedding, public SparseEmbedding {
 public:
  Subset(const Metric& whole, RowIds rows) : whole_(whole), rows_(rows) {}

  Index size() const override { return std::ssize(rows_); }
  bool accepts(const Metric& other) const override { return &other == this; }
  double distance(RowId row, const Metric&, RowId column) const override {
    return whole_.distance(rows_[row], whole_, rows_[column]);
  }
  void tile(const Tile& tile) const override {
    const Buffer<RowId> rows = in_whole(tile.rows), columns = in_whole(tile.columns);
    whole_.tile({rows, whole_, columns, tile.out, tile.stride, tile.limits, tile.for_sums});
  }
  const Embedding* embedding() const override { return whole_.embedding() ? this : nullptr; }
  const SparseEmbedding* sparse_embedding() const override {
    return whole_.sparse_embedding() ? this : nullptr;
  }
  std::uint64_t fingerprint(RowId row) const override { return whole_.fingerprint(rows_[row]); }

  Norm norm() const override { return whole_.embedding()->norm(); }
  Index dimensions() const override { return whole_.embedding()->dimensions(); }
  ReducedBounds reduced_bounds(double distance) const override {
    return whole_.embedding()->reduced_bounds(distance);
  }
  Fit fit() const override { return whole_.embedding()->fit(); }
  void embed(RowIds rows, double* out) const override {
    whole_.embedding()->embed(in_whole(rows), out);
  }

  void embed(RowId row, std::vector<SparseEntry>& out) const override {
    whole_.sparse_embedding()->embed(rows_[row], out);
  }
  double outer(double distance) const override {
    return whole_.sparse_embedding()->outer(distance);
  }
  std::optional<double> disjoint_distance() const override {
    return whole_.sparse_embedding()->disjoint_distance();
  }

 private:
  Buffer<RowId> in_whole(RowIds rows) const {
    Buffer<RowId> renumbered(rows.size());
    for (std::size_t at = 0; at < rows.size(); ++at) renumbered[at] = rows_[rows[at]];
    return renumbered;
  }

  const Metric& whole_;
  RowIds rows_;
};

}  // namespace bosket
