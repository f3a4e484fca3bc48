#include "kernels/rotation.hpp"

#include "kernels/simd.hpp"

namespace bosket::kernel {

constexpr int width = lanes<double>, vectors = strip_width / width;

void reflect_strip(const double* normal, Index rows, double* strip) {
  Vec<double> along[vectors] = {};
  for (Index row = 0; row < rows; ++row) {
    unrolled<vectors>([&](int at) {
      along[at] =
          multiply_add(splat(normal[row]), load(strip + row * strip_width + at * width), along[at]);
    });
  }
  for (Index row = 0; row < rows; ++row, strip += strip_width) {
    const Vec<double> factor = splat(-normal[row]);
    unrolled<vectors>([&](int at) {
      store(strip + at * width, multiply_add(factor, along[at], load(strip + at * width)));
    });
  }
}

void rotate_strip(std::span<const Rotation> rotations, double* strip) {
  for (const Rotation rotation : rotations) {
    const Vec<double> cos = splat(rotation.cos), sin = splat(rotation.sin);
    unrolled<vectors>([&](int at) {
      double* const upper = strip + rotation.row * strip_width + at * width;
      const Vec<double> one = load(upper), other = load(upper + strip_width);
      store(upper, multiply_add(cos, one, sin * other));
      store(upper + strip_width, multiply_add(-sin, one, cos * other));
    });
  }
}

}  // namespace bosket::kernel
