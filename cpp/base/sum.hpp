#pragma once

#include <cmath>
#include <type_traits>

namespace bosket {

// A compensated sum, in twice the precision of float64 (Sum2 of Ogita, Rump and Oishi 2005). Before
// its one final rounding, it is off by at most gamma(n)^2 times the sum of the terms' magnitudes.
// So its value is the correctly rounded total, as from Python's math.fsum, unless that total lies
// this close to the middle of two float64s. Only then can the order of the terms show, which is why
// threads still add in a fixed order.
struct CompensatedSum {
  double high = 0;
  double low = 0;

  // On numbers, or on vectors of them.
  template <class Real>
  static void add(Real& high, Real& low, std::type_identity_t<Real> term) {
    const Real total = high + term;
    const Real absorbed = total - high;
    low += (high - (total - absorbed)) + (term - absorbed);
    high = total;
  }

  // Adds factor * value without rounding the product.
  static void add_product(double& high, double& low, double factor, double value) {
    const double product = factor * value;
    add(high, low, product);
    low += std::fma(factor, value, -product);
  }

  // The correctly rounded quotient, so that the mean of equal values is that value.
  double over(const CompensatedSum& divisor) const {
    const double guess = value() / divisor.value();
    const double remainder = std::fma(-guess, divisor.high, high) + (low - guess * divisor.low);
    return guess + remainder / divisor.value();
  }

  CompensatedSum& operator+=(double term) {
    add(high, low, term);
    return *this;
  }
  CompensatedSum& operator+=(const CompensatedSum& other) {
    add(high, low, other.high);
    low += other.low;
    return *this;
  }
  CompensatedSum& operator-=(const CompensatedSum& other) {
    return *this += {-other.high, -other.low};
  }

  double value() const { return high + low; }
};

}  // namespace bosket
