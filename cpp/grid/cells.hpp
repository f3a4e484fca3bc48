// The sparse grid: the occupied cells of an endless lattice, in lexicographic order.
#pragma once

#include <algorithm>

#include "runtime/parallel.hpp"

namespace bosket {

using Coordinate = std::int32_t;
using CellId = std::int32_t;
inline constexpr CellId no_cell = -1;

// Coordinates lie strictly within this, which leaves room to step to a neighbour.
inline constexpr Coordinate farthest_cell = 1 << 30;

struct Cells {
  const Coordinate* coordinates = nullptr;
  Index count = 0;
  Index dimensions = 0;

  std::span<const Coordinate> operator[](Index cell) const {
    return {coordinates + cell * dimensions, static_cast<std::size_t>(dimensions)};
  }

  // The first cell of [begin, end) for which `before` is false.
  template <class Before>
  Index first_not(Index begin, Index end, const Before& before) const {
    while (begin < end) {
      const Index middle = (begin + end) / 2;
      if (before((*this)[middle])) {
        begin = middle + 1;
      } else {
        end = middle;
      }
    }
    return begin;
  }

  CellId find(std::span<const Coordinate> wanted) const {
    const Index at = first_not(
        0, count, [&](auto cell) { return std::ranges::lexicographical_compare(cell, wanted); });
    return at < count && std::ranges::equal((*this)[at], wanted) ? at : no_cell;
  }
};

// The place of each wanted cell, or no_cell.
Buffer<CellId> find_cells(Cells cells, Cells wanted);

// Numbers the groups of touching cells in the order of their first cells. Cells touch if they share
// a face or, with `corners`, any point.
Buffer<Label> connect_cells(Cells cells, bool corners);

// For each wanted cell, the heaviest of the cells that touch it, if only at a corner, or no_cell.
Buffer<CellId> heaviest_neighbors(Cells cells, std::span<const double> weights, Cells wanted);

// A separable filter with decimation: on each axis, out[i] = sum taps[t] in[step i + first + t].
struct Filter {
  std::span<const double> taps;
  Index first = 0;
  Index step = 1;
};

// The filtered grid at the cells `wanted`, where empty cells count as zero.
Buffer<double> filter_cells(Cells cells, std::span<const double> values, Filter filter,
                            Cells wanted);

}  // namespace bosket
