// The continued fractions are those of Abramowitz and Stegun, 6.5.31 and 26.5.8.
#include "tree/chaid/log_tails.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "runtime/system.hpp"

namespace bosket {
namespace {

constexpr double precision = 1e-15;
constexpr int most_terms = 100'000;

struct Term {
  double numerator, denominator;
};

// first + a(1) / (b(1) + a(2) / (b(2) + ...)), by Lentz's method.
template <class TermAt>
double continued_fraction(double first, TermAt term_at) {
  const auto nonzero = [](double x) { return x == 0 ? 1e-300 : x; };
  double value = nonzero(first), c = value, d = 0;
  for (int n = 1; n < most_terms; ++n) {
    const auto [a, b] = term_at(n);
    d = 1 / nonzero(b + a * d);
    c = nonzero(b + a / c);
    value *= c * d;
    if (std::abs(c * d - 1) < precision) break;
  }
  return value;
}

// The regularised incomplete beta function at x, where y = 1 - x, on the side where it is small.
double log_beta_below(double a, double b, double x, double y) {
  const double fraction = continued_fraction(1, [=](int n) {
    const double m = n / 2;
    const double top = n % 2 ? -(a + m) * (a + b + m) : m * (b - m);
    return Term{top / (a + n - 1) / (a + n) * x, 1};
  });
  const auto log_of = [](double part, double rest) {
    return part < 0.5 ? std::log(part) : std::log1p(-rest);
  };
  const double log_beta = log_gamma(a) + log_gamma(b) - log_gamma(a + b);
  return a * log_of(x, y) + b * log_of(y, x) - log_beta - std::log(a * fraction);
}

double log_complement(double log_p) { return std::log1p(-std::min(std::exp(log_p), 1.0)); }

}  // namespace

double log_chi_square_tail(double statistic, double df) {
  if (statistic <= 0 || df <= 0) return 0;
  const double a = df / 2, x = statistic / 2;
  if (df == 1 && x < 500) return std::log(std::erfc(std::sqrt(x)));
  const double log_factor = a * std::log(x) - x - log_gamma(a);
  if (x >= a + 1) {
    const auto term_at = [=](int n) { return Term{n * (a - n), x + 2 * n + 1 - a}; };
    return log_factor - std::log(continued_fraction(x + 1 - a, term_at));
  }
  double term = 1 / a, series = term;
  for (int n = 1; term > precision * series; ++n) series += term *= x / (a + n);
  return log_complement(log_factor + std::log(series));
}

double log_f_tail(double statistic, double df_between, double df_within) {
  if (statistic <= 0) return 0;
  if (statistic == infinity) return -infinity;
  const double a = df_within / 2, b = df_between / 2;
  const double x = a / (a + b * statistic), y = b * statistic / (a + b * statistic);
  return y > (b + 1) / (a + b + 2) ? log_beta_below(a, b, x, y)
                                   : log_complement(log_beta_below(b, a, y, x));
}

double log_binomial(Index n, Index k) {
  if (k < 0 || k > n) return -infinity;
  return log_gamma(n + 1) - log_gamma(k + 1) - log_gamma(n - k + 1);
}

double log_stirling(Index n, Index k) {
  std::vector<double> row(k + 1, -infinity);
  row[0] = 0;
  for (Index things = 1; things <= n; ++things) {
    for (Index groups = std::min(things, k); groups > 0; --groups) {
      row[groups] = log_add(std::log(groups) + row[groups], row[groups - 1]);
    }
    row[0] = -infinity;
  }
  return row[k];
}

double log_add(double a, double b) {
  const auto [low, high] = std::minmax(a, b);
  return low == -infinity ? high : high + std::log1p(std::exp(low - high));
}

}  // namespace bosket
