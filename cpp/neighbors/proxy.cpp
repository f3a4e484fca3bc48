#include "neighbors/proxy.hpp"

#include "kernels/table.hpp"
#include "metric/float32_frame.hpp"

namespace bosket {
namespace {

// A row's length in steps. Products of two rows then fit 31 bits.
constexpr float steps_to_a_row = 32000;
// A row that is further out counts as this far, so that sums of squares stay finite.
constexpr float greatest_square = 1e30f;

}  // namespace

void Proxy::fill(RowIds rows, RowIds columns, float* out, Index stride, bool) const {
  const Index count = std::ssize(columns);
  Buffer<double> distances(rows.size() * count);
  metric_.tile({rows, metric_, columns, distances.data(), count});
  // The upper half of a double, read as a float, keeps its order whatever the unit.
  for (Index row = 0; row < std::ssize(rows); ++row) {
    for (Index column = 0; column < count; ++column) {
      const double distance = std::min(std::abs(distances[row * count + column]), 1e305);
      const auto leading = static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(distance) >> 32);
      out[row * stride + column] = std::bit_cast<float>(leading);
    }
  }
}

QuantizedProxy::QuantizedProxy(const Metric& metric)
    : Proxy(metric),
      width_(round_up(metric.embedding()->dimensions(), kernel::gathered_padding)),
      values_(size() * width_),
      scales_(size()) {
  const Float32Frame frame(embedded_sample(metric, 64));
  const Index dimensions = metric.embedding()->dimensions();
  parallel_blocks(size(), block_for(dimensions), [&](Index begin, Index end) {
    Buffer<double> embedded(dimensions);
    Buffer<float> framed(width_, 0.f);
    for (RowId row = begin; row < end; ++row) {
      float square;
      metric.embedding()->embed({&row, 1}, embedded.data());
      frame.convert(embedded.data(), 1, framed.data(), &square);
      std::int16_t* out = &values_[row * width_];
      if (!(1 / greatest_square < square && square < greatest_square)) {
        std::fill_n(out, width_, 0);
        scales_[row] = {0, square < 1 ? 0 : greatest_square};
        continue;
      }
      const float step = std::sqrt(square) / steps_to_a_row, inverse = 1 / step;
      std::int32_t sum = 0;
      for (Index at = 0; at < width_; ++at) {
        out[at] = static_cast<std::int16_t>(framed[at] * inverse + std::copysign(0.5f, framed[at]));
        sum += out[at] * out[at];
      }
      scales_[row] = {step, step * step * static_cast<float>(sum)};
    }
  });
}

// Rounding moves a square by some 2^-15 of the row's length times the distance, and by 2^-22 of the
// length's square. Both are then about a thousandth of it, or less.
bool QuantizedProxy::resolves(RowId row, RowId neighbor) const {
  Buffer<float> scratch;
  const float square = between({&row, 1}, {&neighbor, 1}, scratch)(0, 0);
  const float length = scales_[row].squared_length;
  const double distance = metric_.distance(row, metric_, neighbor);
  return length < greatest_square &&
         (square > 0x1p-10f * length || metric_.embedding()->reduced_bounds(distance).inner <= 0);
}

void QuantizedProxy::fill(RowIds rows, RowIds columns, float* out, Index stride, bool upper) const {
  kernels().gathered_squares(
      {values_.data(), scales_.data(), width_, rows, columns, out, stride, upper});
}

}  // namespace bosket
