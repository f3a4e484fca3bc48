#pragma once

#include "base/buffer.hpp"
#include "metric/metric.hpp"

namespace bosket {

// Some rows of a metric with an embedding, numbered anew. Both arguments must outlive it.
class Subset final : public Metric, public Embedding {
 public:
  Subset(const Metric& whole, RowIds rows) : whole_(whole), rows_(rows) {}

  Index size() const override { return std::ssize(rows_); }
  bool accepts(const Metric& other) const override { return &other == this; }
  double distance(RowId row, const Metric&, RowId column) const override {
    return whole_.distance(rows_[row], whole_, rows_[column]);
  }
  const Embedding* embedding() const override { return this; }

  Norm norm() const override { return whole_.embedding()->norm(); }
  Index dimensions() const override { return whole_.embedding()->dimensions(); }
  Band band(double distance) const override { return whole_.embedding()->band(distance); }
  std::uint64_t fingerprint(RowId row) const override {
    return whole_.embedding()->fingerprint(rows_[row]);
  }
  Fit fit() const override { return whole_.embedding()->fit(); }
  void embed(RowIds rows, double* out) const override {
    Buffer<RowId> renumbered(rows.size());
    for (std::size_t at = 0; at < rows.size(); ++at) renumbered[at] = rows_[rows[at]];
    whole_.embedding()->embed(renumbered, out);
  }

 private:
  const Metric& whole_;
  RowIds rows_;
};

}  // namespace bosket
