// The counter-based generator. bosket.reference has its twin, which gives the same numbers.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "base/buffer.hpp"

namespace bosket {

// SplitMix64 (Steele, Lea and Flood 2014): number i is a hash of the key and i.
class Random {
 public:
  explicit Random(std::uint64_t key) : key_(key) {}

  // An independent generator for one of several tasks, whatever thread runs it and when.
  Random stream(std::uint64_t task) const { return Random(mix(mix(key_) ^ mix(~task))); }

  std::uint64_t bits() { return mix(key_ + ++counter_ * 0x9e3779b97f4a7c15); }

  // In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  // In [0, count).
  Index below(Index count) { return static_cast<Index>(uniform() * static_cast<double>(count)); }

  // `count` distinct numbers of [0, population): the first steps of a Fisher-Yates shuffle.
  Buffer<RowId> sample(Index population, Index count) {
    Buffer<RowId> drawn(count);
    std::unordered_map<RowId, RowId> displaced;
    const auto at = [&](RowId place) -> RowId& {
      return displaced.try_emplace(place, place).first->second;
    };
    for (RowId step = 0; step < count; ++step) {
      RowId& chosen = at(step + below(population - step));
      drawn[step] = chosen;
      chosen = at(step);
    }
    return drawn;
  }

  static std::uint64_t mix(std::uint64_t word) {
    word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
    word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
    return word ^ (word >> 31);
  }

 private:
  std::uint64_t key_;
  std::uint64_t counter_ = 0;
};

}  // namespace bosket
