#include "kernels/swap_filter.hpp"

#include "base/rounding.hpp"
#include "kernels/simd.hpp"

namespace bosket::kernel {

constexpr std::uint32_t high_half = 0xffff0000;

void to_bfloat16(const double* distances, Index count, double scale, std::uint32_t* out) {
  // Shortened by more than the conversion can round up.
  const auto bits = [factor = scale * downward(3, float32_roundoff)](double distance) {
    const double scaled = min<double>(distance * factor, bfloat16_limit);
    return std::bit_cast<std::uint32_t>(static_cast<float>(scaled < 0x1p-100 ? 0 : scaled));
  };
  for (Index row = 0; row < count; ++row, distances += panel_width, out += panel_words) {
    for (Index word = 0; word < panel_words; ++word) {
      out[word] = bits(distances[word]) >> 16 | (bits(distances[word + panel_words]) & high_half);
    }
  }
}

void mirror_square(const std::uint32_t* __restrict square, std::uint32_t* __restrict out) {
  constexpr Index half = panel_words * panel_words;
  for (Index row = 0; row < panel_words; ++row) {
    for (Index word = 0; word < panel_words; ++word) {
      const std::uint32_t upper = square[word * panel_words + row];
      const std::uint32_t lower = square[word * panel_words + row + half];
      out[row * panel_words + word] = (upper & ~high_half) | lower << 16;
      out[row * panel_words + word + half] = upper >> 16 | (lower & high_half);
    }
  }
}

void filter_swaps(const std::uint32_t* panel, std::span<const NearestMedoids> rows, float* gains,
                  float* losses) {
  using Floats = Vec<float>;
  constexpr int width = lanes<float>, vectors = panel_width / width;
  Floats gained[vectors] = {};
  for (const NearestMedoids row : rows) {
    float* const lost = losses + row.slot * panel_width;
    const Floats weight = splat(row.weight), detour = splat(max(row.second - row.nearest, 0.0f));
    unrolled<vectors>([&](int at) {
      const Vec<std::uint32_t> words = load(panel + at * width % panel_words);
      const Floats gap = Floats(at < vectors / 2 ? words << 16 : words & high_half) - row.nearest;
      gained[at] = multiply_add(weight, min(gap, Floats{}), gained[at]);
      store(lost + at * width,
            multiply_add(weight, min(max(gap, Floats{}), detour), load(lost + at * width)));
    });
    panel += panel_words;
  }
  unrolled<vectors>(
      [&](int at) { store(gains + at * width, load(gains + at * width) - gained[at]); });
}

}  // namespace bosket::kernel
