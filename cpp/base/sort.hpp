#pragma once

#include <array>
#include <bit>

#include "base/parallel.hpp"

namespace bosket {

// An unsigned integer that orders as the number does. Zeros of either sign are equal.
inline std::uint64_t sort_key(double value) {
  const auto bits = std::bit_cast<std::int64_t>(value + 0.0);
  return static_cast<std::uint64_t>(bits ^ (bits >> 63 | INT64_MIN));
}
inline std::uint32_t sort_key(std::int32_t value) { return value ^ 0x80000000u; }

// Sorts by a float64 or int32 key. It is stable, takes linear time, and can be interrupted: a
// radix sort from the last digit, which passes over the digits that all keys share.
template <class T, class Key>
void parallel_sort(Buffer<T>& items, const Key& key) {
  const Index count = std::ssize(items);
  if (count < 1024) {
    std::ranges::stable_sort(items, {}, key);
    return;
  }
  constexpr int digit_bits = 11, radix = 1 << digit_bits;
  constexpr int key_bits = 8 * sizeof(sort_key(key(items[0])));
  const Index block = std::max(2 * light_block, count / 256);
  std::vector<std::array<Index, radix>> starts(divide_up(count, block));
  Buffer<T> sorted(count);
  for (int shift = 0; shift < key_bits; shift += digit_bits) {
    const auto digit = [&](Index at) { return sort_key(key(items[at])) >> shift & (radix - 1); };
    parallel_blocks(count, block, [&](Index begin, Index end) {
      auto& counts = starts[begin / block] = {};
      for (Index at = begin; at < end; ++at) ++counts[digit(at)];
    });
    Index next = 0, digits_present = 0;
    for (int value = 0; value < radix; ++value) {
      const Index before = next;
      for (auto& start : starts) next = next + std::exchange(start[value], next);
      digits_present += next > before;
    }
    if (digits_present == 1) continue;
    parallel_blocks(count, block, [&](Index begin, Index end) {
      auto& start = starts[begin / block];
      for (Index at = begin; at < end; ++at) sorted[start[digit(at)]++] = items[at];
    });
    items.swap(sorted);
  }
}

}  // namespace bosket
