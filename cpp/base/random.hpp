// The counter-based generator. bosket.reference has its twin, which gives the same numbers.
#pragma once

#include <cstdint>

#include "base/array.hpp"

namespace bosket {

// SplitMix64 (Steele, Lea and Flood 2014): number i is a hash of the key and i.
class Random {
 public:
  explicit Random(std::uint64_t key) : key_(key) {}

  // An independent generator for one of several tasks, whatever thread runs it and when.
  Random stream(std::uint64_t task) const { return Random(mix(mix(key_) ^ mix(~task))); }

  // This generator once it has given so many more numbers.
  Random after(std::uint64_t numbers) const {
    Random later = *this;
    later.counter_ += numbers;
    return later;
  }

  std::uint64_t bits() { return mix(key_ + ++counter_ * 0x9e3779b97f4a7c15); }

  // In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  // In [0, count).
  Index below(Index count) { return static_cast<Index>(uniform() * static_cast<double>(count)); }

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
