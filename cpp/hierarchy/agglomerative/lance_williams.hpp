#pragma once

#include "hierarchy/agglomerative/linkage.hpp"

namespace bosket {

// The distance from the union of clusters a and b to another, x, from the three old distances
// (Lance and Williams 1967). The means are written so that equal distances stay exactly equal.
struct LanceWilliams {
  Linkage method;
  double size_a;
  double size_b;
  double between;

  double operator()(double from_a, double from_b, double size_x) const {
    const double share = size_b / (size_a + size_b);
    switch (method) {
      case Linkage::single:
        return std::min(from_a, from_b);
      case Linkage::complete:
        return std::max(from_a, from_b);
      case Linkage::average:
        return from_a + share * (from_b - from_a);
      case Linkage::weighted:
        return (from_a + from_b) / 2;
      case Linkage::ward:
        return ((size_a + size_x) * from_a + (size_b + size_x) * from_b - size_x * between) /
               (size_a + size_b + size_x);
      case Linkage::centroid:
        return from_a + share * (from_b - from_a) - share * (1 - share) * between;
      case Linkage::median:
        return (from_a + from_b) / 2 - between / 4;
    }
    return 0;
  }
};

// Calls body(formula), with the commonest methods settled at compile time.
template <class Body>
auto with_formula(const LanceWilliams& update, Body body) {
  const auto fixed = [&]<Linkage method>() {
    return body([update](double from_a, double from_b, double size_x) {
      return LanceWilliams{method, update.size_a, update.size_b, update.between}(from_a, from_b,
                                                                                 size_x);
    });
  };
  if (update.method == Linkage::average) return fixed.template operator()<Linkage::average>();
  if (update.method == Linkage::complete) return fixed.template operator()<Linkage::complete>();
  return body(update);
}

}  // namespace bosket
