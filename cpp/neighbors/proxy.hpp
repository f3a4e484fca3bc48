// Proxy distances, by which an approximate search ranks its candidates: floats that are not
// negative, and that order the pairs of rows as the metric does, but for near ties.
#pragma once

#include "kernels/gathered.hpp"
#include "metric/metric.hpp"

namespace bosket {

class Proxy {
 public:
  explicit Proxy(const Metric& metric) : metric_(metric) {}
  virtual ~Proxy() = default;

  Index size() const { return metric_.size(); }

  // A function of a place in `rows` and one in `columns`. With `upper`, only of a later column.
  auto between(RowIds rows, RowIds columns, Buffer<float>& scratch, bool upper = false) const {
    const Index stride = round_up(std::ssize(columns), kernel::gathered_run);
    float* out = room_for(scratch, round_up(std::ssize(rows), kernel::gathered_run) * stride);
    fill(rows, columns, out, stride, upper);
    return [=](Index row, Index column) { return out[row * stride + column]; };
  }

  // Whether it can rank the rows that are about as near to `row` as `neighbor` is.
  virtual bool resolves(RowId /*row*/, RowId /*neighbor*/) const { return true; }

 protected:
  // The leading bits of the metric's own distances.
  virtual void fill(RowIds rows, RowIds columns, float* out, Index stride, bool upper) const;

  const Metric& metric_;
};

// Squared distances between the embedded rows, each rounded to 16-bit integers on a scale of its
// own. The metric must rise with the Euclidean distance in its embedding.
class QuantizedProxy final : public Proxy {
 public:
  explicit QuantizedProxy(const Metric& metric);

  bool resolves(RowId row, RowId neighbor) const override;

 private:
  void fill(RowIds rows, RowIds columns, float* out, Index stride, bool upper) const override;

  Index width_;
  Buffer<std::int16_t> values_;
  Buffer<kernel::RowScale> scales_;
};

}  // namespace bosket
