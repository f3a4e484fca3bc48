#include "centers/quantized_rows.hpp"

#include "base/rounding.hpp"
#include "linalg/matrix.hpp"

namespace bosket {

using kernel::largest_code, kernel::slot_run;

QuantizedRows::QuantizedRows(Index count, Index dimensions, Layout layout)
    : dimensions_(dimensions),
      width_(round_up(dimensions, kernel::code_stretch)),
      layout_(layout),
      codes_(count * width_),
      steps_(count, 0.0f),
      lengths_(count, 0.0f),
      errors_(count, 0.0f),
      offsets_(layout == Layout::panels ? count : 0, 0) {
  if (layout == Layout::panels) std::ranges::fill(codes_, 0);
}

void QuantizedRows::set(Index row, const float* values) {
  const auto own = Eigen::ArrayXf::Map(values, dimensions_);
  const float step = steps_[row] = std::max(own.abs().maxCoeff() / largest_code, 0x1p-60f);
  Eigen::ArrayXf codes = Eigen::ArrayXf::Zero(width_);
  codes.head(dimensions_) = (own / step).rint();
  // The kernel's bound allows for the rounding of each step * code, and this for that of the sums.
  const auto margin = static_cast<float>(upward(dimensions_ + 8, float32_roundoff));
  errors_[row] = (own - step * codes.head(dimensions_)).matrix().norm() * margin;
  lengths_[row] = (own.matrix().norm() + errors_[row]) * margin;

  if (layout_ == Layout::rows) {
    Eigen::ArrayX<std::int8_t>::Map(&codes_[row * width_], width_) =
        (codes + largest_code).cast<std::int8_t>();
    return;
  }
  offsets_[row] = largest_code * codes.cast<std::int32_t>().sum();
  std::int8_t* first = &codes_[row / slot_run * slot_run * width_ + row % slot_run * 4];
  for (Index at = 0; at < width_; ++at)
    first[at / 4 * 4 * slot_run + at % 4] = static_cast<std::int8_t>(codes[at]);
}

kernel::Quantized QuantizedRows::view(Index first) const {
  return {.width = width_,
          .codes = &codes_[first * width_],
          .steps = &steps_[first],
          .lengths = &lengths_[first],
          .errors = &errors_[first],
          .offsets = offsets_.data()};
}

}  // namespace bosket
