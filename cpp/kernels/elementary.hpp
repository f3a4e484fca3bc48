// exp and log on whole vectors, to within two units in the last place.
#pragma once

#include <array>
#include <numbers>

#include "kernels/simd.hpp"

namespace bosket::kernel {

template <std::size_t Count>
Vec<double> polynomial(const std::array<double, Count>& coefficients, Vec<double> x) {
  Vec<double> value = splat(coefficients.back());
  unrolled<Count - 1>(
      [&](int step) { value = multiply_add(value, x, splat(coefficients[Count - 2 - step])); });
  return value;
}

// For x <= 0. What would be subnormal is 0, and so is the result for NaN.
inline Vec<double> exp(Vec<double> x) {
  static constexpr auto taylor = [] {
    std::array<double, 13> terms{1};
    for (int power = 1; power < std::ssize(terms); ++power) terms[power] = terms[power - 1] / power;
    return terms;
  }();
  // x = n ln 2 + rest. Adding `rounder` leaves n in the low bits.
  constexpr double rounder = 0x1.8p52, ln2_high = 0x1.62e42feep-1, ln2_low = 0x1.a39ef35793c76p-33;
  const Vec<double> rounded = multiply_add(x, splat(std::numbers::log2e), splat(rounder));
  const Vec<double> n = rounded - rounder;
  const Vec<double> rest = multiply_add(n, splat(-ln2_low), multiply_add(n, splat(-ln2_high), x));
  using Bits = Vec<std::uint64_t>;
  return x > -708 ? Vec<double>(Bits(polynomial(taylor, rest)) + (Bits(rounded) << 52)) : 0;
}

// For finite x >= 1.
inline Vec<double> log(Vec<double> x) {
  static constexpr auto artanh = [] {
    std::array<double, 10> terms{};
    for (int power = 0; power < std::ssize(terms); ++power) terms[power] = 2.0 / (2 * power + 1);
    return terms;
  }();
  // x = 2^n m with m within a factor sqrt(2) of 1, and ln m = 2 artanh((m - 1) / (m + 1)).
  using Bits = Vec<std::uint64_t>;
  const Bits n = (Bits(x) - Bits(splat(std::numbers::sqrt2 / 2))) >> 52;
  const Vec<double> m = Vec<double>(Bits(x) - (n << 52)), ratio = (m - 1) / (m + 1);
  const Vec<double> exponent = Vec<double>(n | Bits(splat(0x1p52))) - 0x1p52;
  return multiply_add(exponent, splat(std::numbers::ln2),
                      ratio * polynomial(artanh, ratio * ratio));
}

}  // namespace bosket::kernel
