#pragma once

#include "kernels/nearest_center.hpp"
#include "runtime/buffer.hpp"

namespace bosket {

// Float32 rows in six bits a value, with what bounds the error of their products.
class QuantizedRows {
 public:
  enum class Layout { rows, panels };

  QuantizedRows(Index count, Index dimensions, Layout layout);

  // Threads may set different rows at once. A row that is never set is zero.
  void set(Index row, const float* values);

  // From the given row on, which for panels is 0.
  kernel::Quantized view(Index first) const;

 private:
  Index dimensions_, width_;
  Layout layout_;
  Buffer<std::int8_t> codes_;
  Buffer<float> steps_, lengths_, errors_;
  Buffer<std::int32_t> offsets_;
};

}  // namespace bosket
