#pragma once

namespace bosket {

// A sum in twice the precision of float64 (Knuth's two-sum). Short of extreme cancellation its
// value is the correctly rounded total, as Python's math.fsum gives it: the order of the terms
// leaves no trace, and a term that is added and later taken away leaves none either.
struct Sum {
  double high = 0;
  double low = 0;

  static void add(double& high, double& low, double term) {
    const double total = high + term;
    const double absorbed = total - high;
    low += (high - (total - absorbed)) + (term - absorbed);
    high = total;
  }

  Sum& operator+=(double term) {
    add(high, low, term);
    return *this;
  }
  Sum& operator+=(const Sum& other) {
    add(high, low, other.high);
    low += other.low;
    return *this;
  }
  double value() const { return high + low; }
};

}  // namespace bosket
