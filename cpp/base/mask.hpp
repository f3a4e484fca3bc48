// Sets of up to 64 small numbers, as the bits of a word.
#pragma once

#include <bit>
#include <cstdint>

#include "base/array.hpp"

namespace bosket {

using Mask = std::uint64_t;
inline constexpr Index mask_width = 64;

constexpr Mask bit(Index member) { return Mask{1} << member; }

// {0, ..., count - 1}, for count >= 1.
constexpr Mask first_bits(Index count) { return ~Mask{0} >> (mask_width - count); }

constexpr int lowest(Mask mask) { return std::countr_zero(mask); }

// std::popcount, which on baseline x86-64 would be a library call.
constexpr int count_members(Mask mask) {
  mask -= mask >> 1 & 0x5555555555555555;
  mask = (mask & 0x3333333333333333) + (mask >> 2 & 0x3333333333333333);
  return static_cast<int>(((mask + (mask >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}

// Removes the lowest member and returns it.
constexpr int pop_lowest(Mask& mask) {
  const int member = lowest(mask);
  mask &= mask - 1;
  return member;
}

// The members in ascending order: for (int member : Members(mask)).
class Members {
 public:
  constexpr explicit Members(Mask mask) : rest_(mask) {}
  constexpr Members begin() const { return *this; }
  constexpr Members end() const { return Members(0); }
  constexpr int operator*() const { return lowest(rest_); }
  constexpr void operator++() { rest_ &= rest_ - 1; }
  constexpr bool operator==(const Members&) const = default;

 private:
  Mask rest_;
};

}  // namespace bosket
