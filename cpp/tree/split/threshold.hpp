// Where between two values a tree puts its threshold.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "base/rounding.hpp"

namespace bosket {

// A threshold that parts two neighbouring values: low <= threshold < high.
inline double midpoint(double low, double high) {
  const double middle = low / 2 + high / 2;
  return low <= middle && middle < high ? middle : low;
}

// The same, but between 0.1 and 0.7 it is 0.4 and not 0.39999999999999997. So a value that lies
// halfway in decimal goes left, in any precision.
inline double decimal_midpoint(double low, double high) {
  static constexpr auto powers_of_ten = [] {
    std::array<double, 23> powers = {1};  // all that are exact
    for (std::size_t at = 1; at < powers.size(); ++at) powers[at] = 10 * powers[at - 1];
    return powers;
  }();
  const double middle = midpoint(low, high), size = std::max(std::abs(low), std::abs(high));
  if (!(size > 1e-11 && size < 1e9)) return middle;
  const double scale = powers_of_ten[(36 - std::ilogb(size)) * 3 / 10];  // for about 11 digits
  const double decimal = std::nearbyint(middle * scale) / scale;
  const bool same = std::abs(decimal - middle) <= 4 * unit_roundoff * size;
  return same && low <= decimal && decimal < high ? decimal + 0.0 : middle;
}

}  // namespace bosket
