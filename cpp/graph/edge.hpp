#pragma once

#include <algorithm>
#include <compare>

#include "runtime/buffer.hpp"

namespace bosket {

// A weighted pair of rows. Edges order by weight and then by their rows, which is the tie rule of
// every spanning tree and every hierarchy.
struct Edge {
  double weight;
  RowId low;
  RowId high;

  static Edge between(RowId a, RowId b, double weight) {
    return {weight, std::min(a, b), std::max(a, b)};
  }
  auto operator<=>(const Edge&) const = default;
};

inline constexpr Edge no_edge{infinity, INT32_MAX, INT32_MAX};

using Edges = Buffer<Edge>;

// In that order.
void sort_edges(Edges& edges);

}  // namespace bosket
