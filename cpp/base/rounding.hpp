// The bounds on rounding that let a fast formula filter for the exact one.
//
// They follow Higham (2002, chapter 3). Each operation multiplies its result by some 1 + e with
// |e| <= u, so n of them by at most 1 + gamma(n). Hence a sum or a dot product of d terms, in any
// order and fused or not, is off by at most gamma(d) times the sum of its terms' magnitudes.
#pragma once

#include <limits>

#include "base/array.hpp"

namespace bosket {

inline constexpr double unit_roundoff = 0x1p-53;
inline constexpr double float32_roundoff = 0x1p-24;

constexpr double gamma_n(double operations, double u = unit_roundoff) {
  return operations * u < 1 ? operations * u / (1 - operations * u) : infinity;
}

// Factors that push a result past the rounding of so many operations, their own product included.
constexpr double upward(double operations, double u = unit_roundoff) {
  return 1 + gamma_n(operations + 1, u);
}
constexpr double downward(double operations, double u = unit_roundoff) {
  return 1 - gamma_n(operations + 1, u);
}

// A square that underflows loses up to 2^-1074 absolutely, and a row has fewer than 2^31 of them.
inline constexpr double underflow_error = 0x1p-1000;

// Times upward(any_row), a squared distance covers the rounding of a row of any allowed length, d
// roundings each in the formula, in a reordered sum, and in axes that are not quite orthonormal.
inline constexpr double any_row = 0x1p33;

// |x|^2 + |y|^2 - 2 x.y against the formula's sum of (x - y)^2, in units of S = |x|^2 + |y|^2.
// The squares are off by gamma(d) S, and so is the product, as 2 |x| |y| <= S. Combining them costs
// 3 u S. The formula itself is off by gamma(d + 2) |x - y|^2 <= 2 gamma(d + 2) S. That is 4 d + 7
// roundings, and the rest covers a square root. The same count holds for sums of magnitudes.
constexpr double expansion_error(Index columns) { return gamma_n(4.0 * (columns + 8)); }

// Twice the cosine formula against |a - b|^2 for the rows scaled to unit length, absolutely. The
// formula has 2 d + 5 roundings, doubled. Scaling moves each row by (d / 2 + 3) u, which changes a
// square of at most 4 by 8 times that, and summing it costs 4 (d + 2): 12 d + 42 in all.
constexpr double embedding_error(Index columns) { return 4 * expansion_error(columns); }

// The float32 |x|^2 + |c|^2 - 2 x.c of k-means, in units of S, where the longest chains of
// additions in the squares and in the product are given. Rounding x and c to float32 costs 4 u S;
// the rest of the 16 covers the final additions and the factors.
constexpr double float32_expansion_error(double square_steps, double product_steps) {
  return gamma_n(square_steps + 2 * product_steps + 16, float32_roundoff);
}

// The haversine formula against the chord between unit vectors, absolutely. A longitude of up to pi
// is off by 3 u relatively, so with the sines and products each coordinate is off by 14 u, and the
// chord by 2 sqrt(3) times that. The formula has under 20 roundings of a chord of at most 2, and
// turning a distance back into a chord as many, since the sine's slope is at most 1: 129 in all.
inline constexpr double chord_error = gamma_n(256);

// In float32, values are scaled to about 1. A square that underflows there, or in the float64 of a
// frame whose scale is 2^500, loses less than this; so a coordinate counts for half its root.
inline constexpr double float32_underflow_error = 0x1p-70;

// Sums of weights that differ by less than this factor are tied: it is gamma(n) for 9,000 terms,
// and the usual growth with sqrt(n) stays within it for 10^7.
inline constexpr double tie_tolerance = 1e-12;

}  // namespace bosket
