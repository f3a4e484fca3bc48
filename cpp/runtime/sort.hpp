#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <tuple>

#include "runtime/parallel.hpp"
#include "runtime/tuning.hpp"

namespace bosket {

// An unsigned integer that orders as the number does. Zeros of either sign are equal.
inline std::uint64_t sort_key(double value) {
  const auto bits = std::bit_cast<std::int64_t>(value + 0.0);
  return static_cast<std::uint64_t>(bits ^ (bits >> 63 | INT64_MIN));
}
inline std::uint32_t sort_key(std::int32_t value) { return value ^ 0x80000000u; }

// A stable counting sort of [0, count) by key_of(i) < keys. Calls put(i, its position), and returns
// where each key starts and the last ends.
template <class KeyOf, class Put>
std::vector<Index> counting_sort(Index count, Index keys, const KeyOf& key_of, const Put& put) {
  const Index block = std::max({light_block, 16 * keys, count / 256}),
              blocks = divide_up(count, block);
  const Index stride = blocks > 1 ? round_up(keys, cache_line / sizeof(Index)) : keys;
  Buffer<Index> offsets(blocks * stride);
  std::vector<Index> starts(keys + 1);
  const auto for_each_block = [&](auto visit) {
    const auto run = [&](Index begin, Index end) {
      visit(begin, end, &offsets[begin / block * stride]);
    };
    blocks == 1 ? run(0, count) : parallel_blocks(count, block, run);
  };
  for_each_block([&](Index begin, Index end, Index* __restrict counts) {
    std::fill_n(counts, keys, 0);
    for (Index i = begin; i < end; ++i) ++counts[key_of(i)];
  });
  const auto scan_blocks = [&](Index first, Index last) {
    for (Index at = 0; at < blocks * stride; at += stride) {
      for (Index key = first; key < last; ++key)
        starts[key + 1] += std::exchange(offsets[at + key], starts[key + 1]);
    }
  };
  blocks <= 8 ? scan_blocks(0, keys) : parallel_blocks(keys, 128, scan_blocks);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for_each_block([&](Index begin, Index end, Index* __restrict next) {
    for (Index key = 0; key < keys; ++key) next[key] += starts[key];
    for (Index i = begin; i < end; ++i) put(i, next[key_of(i)]++);
  });
  return starts;
}

// Sorts by a float64 or int32 key. It is stable, takes linear time, and can be interrupted: a
// radix sort from the last digit, which passes over the digits that all keys share.
template <class T, class Key>
void parallel_sort(Buffer<T>& items, const Key& key) {
  const Index count = std::ssize(items);
  if (count < tuning::radix_sort) return void(std::ranges::stable_sort(items, {}, key));
  const auto differing_bits = [&](Index begin, Index end) {
    std::uint64_t bits = 0;
    for (Index at = begin; at < end; ++at)
      bits |= sort_key(key(items[at])) ^ sort_key(key(items[0]));
    return bits;
  };
  const auto differing =
      parallel_reduce(count, light_block, differing_bits, [](auto& a, auto b) { a |= b; });
  constexpr int digit_bits = 11, radix = 1 << digit_bits;
  Buffer<T> sorted(count);
  for (int shift = 0; shift < 64 && differing >> shift; shift += digit_bits) {
    shift += std::countr_zero(differing >> shift);
    const T* from = items.data();
    counting_sort(
        count, radix, [=](Index at) { return sort_key(key(from[at])) >> shift & (radix - 1); },
        [=, out = sorted.data()](Index at, Index position) { out[position] = from[at]; });
    items.swap(sorted);
  }
}

// Moves the items for which goes_back(their position) holds to the back, and counts the others.
// Both keep their order.
template <class T, class GoesBack>
Index stable_partition(std::span<T> items, T* aside, GoesBack goes_back) {
  T* const all = items.data();
  const Index count = std::ssize(items);
  if (count < tuning::parallel_partition || !has_idle_threads()) {
    Index moved = 0;  // each item is written to both sides, so that nothing branches
    for (Index at = 0; at < count; ++at) {
      const bool goes = goes_back(at);
      std::memcpy(aside + moved, all + at, sizeof(T));
      std::memcpy(all + at - moved, aside + moved, sizeof(T));
      moved += goes;
    }
    std::copy_n(aside, moved, all + count - moved);
    return count - moved;
  }
  const auto put = [=](Index at, Index position) { aside[position] = all[at]; };
  const Index front = counting_sort(count, 2, goes_back, put)[1];
  parallel_each(count, [=](Index at) { all[at] = aside[at]; });
  return front;
}

// A partition of [begin, end) in place, which is not stable. split(first, last) partitions a block
// and returns where its back part begins; exchange(a, b, count) swaps two runs. Returns the middle.
template <class Split, class Exchange>
Index parallel_partition(Index begin, Index end, const Split& split, const Exchange& exchange) {
  constexpr Index block = 2 * light_block;
  if (end - begin < tuning::parallel_partition) return split(begin, end);
  std::vector<Index> middles(divide_up(end - begin, block));
  parallel_blocks(end - begin, block, [&](Index first, Index last) {
    middles[first / block] = split(begin + first, begin + last);
  });
  const auto start = [&](Index at) { return std::min(begin + at * block, end); };
  Index middle = begin;
  for (Index at = 0; at < std::ssize(middles); ++at) middle += middles[at] - start(at);
  // The back parts before the middle are as long together as the front parts after it.
  std::vector<std::array<Index, 3>> swaps;
  for (Index left = 0, right = (middle - begin) / block, a = 0, b = middle;
       start(left) < middle && start(right) < end;) {
    a = std::max(a, middles[left]), b = std::max(b, start(right));
    const Index back = std::min(start(left + 1), middle) - a, front = middles[right] - b;
    if (const Index count = std::min(back, front); count > 0) {
      swaps.push_back({std::exchange(a, a + count), std::exchange(b, b + count), count});
    }
    ++(back <= front ? left : right);
  }
  parallel_for(std::ssize(swaps), [&](Index at) { std::apply(exchange, swaps[at]); });
  return middle;
}

}  // namespace bosket
