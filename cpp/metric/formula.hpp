// The one definition of each distance between vectors. Every faster path gives these bits or
// defers to this code, and bosket.reference has the same formulas in NumPy.
#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

#include "kernels/distance_tile.hpp"

namespace bosket {

// 1 - cos, from a dot product and two squared lengths. In this form nothing overflows, and equal
// rows are at exactly 0.
inline double cosine_distance(double dot, double square_a, double square_b) {
  const double cosine = std::min(std::sqrt((dot / square_a) * (dot / square_b)), 1.0);
  return dot < 0 ? 1 + cosine : 1 - cosine;
}

inline void require_direction(double square, Index row) {
  if (square >= std::numeric_limits<double>::min()) return;
  throw std::invalid_argument("Row " + std::to_string(row) +
                              " is too close to zero to have a direction. Rescale or drop it.");
}

// Twice a column's part of the Jensen-Shannon divergence: a log(a / m) + b log(b / m) for their
// mean m. With log1p, shares that are close keep their digits.
inline double jensen_shannon_term(double a, double b) {
  if (a == b) return 0;
  const double skew = (a - b) / (a + b);
  return (skew > -1 ? a * std::log1p(skew) : 0) + (skew < 1 ? b * std::log1p(-skew) : 0);
}

struct Formula {
  Distance kind;
  double p = 2;  // Minkowski's exponent

  // pairs(visit) calls visit(a, b) for each column in order. It may pass over columns where both
  // are zero, so sparse rows get the bits of their dense form.
  template <class Pairs>
  double operator()(Index columns, Pairs pairs) const {
    const auto sum = [&](auto term) {
      double total = 0;
      pairs([&](double a, double b) { total += term(a, b); });
      return total;
    };
    const auto largest = [&] {
      double gap = 0;
      pairs([&](double a, double b) { gap = std::max(gap, std::abs(a - b)); });
      return gap;
    };
    const auto squares = [](double a, double b) { return (a - b) * (a - b); };
    const auto gaps = [](double a, double b) { return std::abs(a - b); };
    const auto in_one_only = [](double a, double b) { return (a != 0) != (b != 0); };

    switch (kind) {
      case Distance::euclidean:
        return std::sqrt(sum(squares));
      case Distance::sqeuclidean:
        return sum(squares);
      case Distance::manhattan:
        return sum(gaps);
      case Distance::chebyshev:
        return largest();
      case Distance::minkowski: {
        // In units of the largest difference, no power overflows.
        const double unit = largest();
        if (unit == 0) return 0;
        const auto power = [&](double a, double b) { return std::pow(std::abs(a - b) / unit, p); };
        return unit * std::pow(sum(power), 1 / p);
      }
      case Distance::cosine: {
        double dot = 0, square_a = 0, square_b = 0;
        pairs([&](double a, double b) {
          dot += a * b;
          square_a += a * a;
          square_b += b * b;
        });
        return cosine_distance(dot, square_a, square_b);
      }
      case Distance::hamming:
        return sum([](double a, double b) { return a != b; }) / static_cast<double>(columns);
      case Distance::jaccard:
        return sum(in_one_only) /
               std::max(sum([](double a, double b) { return a != 0 || b != 0; }), 1.0);
      case Distance::dice:
        return sum(in_one_only) /
               std::max(sum([](double a, double b) { return (a != 0) + (b != 0); }), 1.0);
      case Distance::canberra:
        return sum([](double a, double b) {
          return a == b ? 0 : std::abs(a - b) / (std::abs(a) + std::abs(b));
        });
      case Distance::braycurtis: {
        const double apart = sum(gaps);
        return apart == 0 ? 0 : apart / sum([](double a, double b) { return std::abs(a + b); });
      }
      case Distance::jensenshannon: {
        const double total_a = sum([](double a, double) { return a; });
        const double total_b = sum([](double, double b) { return b; });
        const double twice =
            sum([&](double a, double b) { return jensen_shannon_term(a / total_a, b / total_b); });
        return std::sqrt(std::max(twice, 0.0) / 2);
      }
      default:
        throw std::invalid_argument("Distances on a sphere need a dense table of two columns.");
    }
  }
};

}  // namespace bosket
