#include "kernels/gathered.hpp"

#include <algorithm>

#include "kernels/simd.hpp"

namespace bosket::kernel {
namespace {

using Shorts = Vec<std::int16_t>;
using Sums = Vec<std::int32_t>;

// The products of the lanes, added in twos.
Sums paired_products(Shorts a, Shorts b) {
#if defined(__AVX512F__)
  return Sums(_mm512_madd_epi16(__m512i(a), __m512i(b)));
#elif defined(__AVX2__)
  return Sums(_mm256_madd_epi16(__m256i(a), __m256i(b)));
#elif defined(__x86_64__)
  return Sums(_mm_madd_epi16(__m128i(a), __m128i(b)));
#else
  return vmlal_high_s16(vmull_s16(vget_low_s16(a), vget_low_s16(b)), a, b);
#endif
}

// A block has as many pairs as a vector has sums, so these fold into one vector.
constexpr int pairs = lanes<std::int32_t>, height = gathered_run, breadth = pairs / height;

[[gnu::flatten]] void fill_block(const GatheredTile& tile, Index row, Index column) {
  const auto id = [](RowIds ids, Index at) { return ids[std::min(at, std::ssize(ids) - 1)]; };
  const std::int16_t *left[height], *right[breadth];
  RowScale own[height], others[breadth];
  unrolled<height>([&](int i) {
    left[i] = tile.table + id(tile.rows, row + i) * tile.width;
    own[i] = tile.scales[id(tile.rows, row + i)];
  });
  unrolled<breadth>([&](int j) {
    right[j] = tile.table + id(tile.columns, column + j) * tile.width;
    others[j] = tile.scales[id(tile.columns, column + j)];
  });
  Sums totals[pairs] = {};
  for (Index at = 0; at < tile.width; at += lanes<std::int16_t>) {
    unrolled<pairs>([&](int pair) {
      totals[pair] +=
          paired_products(load(left[pair / breadth] + at), load(right[pair % breadth] + at));
    });
  }
  unrolled<std::bit_width(pairs / 2u)>([&](auto round) {
    unrolled<(pairs / 2 >> decltype(round)::value)>([&](int at) {
      const Sums a = totals[2 * at], b = totals[2 * at + 1];
      totals[at] = alternate_lanes<0>(a, b) + alternate_lanes<1>(a, b);
    });
  });
  const auto by_pair = [&]<int... Pair>(std::integer_sequence<int, Pair...>) {
    const Vec<float> steps =
        Vec<float>{own[Pair / breadth].step...} * Vec<float>{others[Pair % breadth].step...};
    const Vec<float> lengths = Vec<float>{own[Pair / breadth].squared_length...} +
                               Vec<float>{others[Pair % breadth].squared_length...};
    return lengths - 2 * steps * __builtin_convertvector(totals[0], Vec<float>);
  };
  float squares[pairs];
  store(squares, max(by_pair(std::make_integer_sequence<int, pairs>()), Vec<float>{}));
  unrolled<height>([&](int i) {
    std::copy_n(squares + i * breadth, breadth, tile.out + (row + i) * tile.out_stride + column);
  });
}

}  // namespace

void gathered_squares(const GatheredTile& tile) {
  for (Index row = 0; row < std::ssize(tile.rows); row += height) {
    for (Index column = tile.upper ? row : 0; column < std::ssize(tile.columns); column += breadth)
      fill_block(tile, row, column);
  }
}

}  // namespace bosket::kernel
