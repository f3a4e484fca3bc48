#include "kernels/distance_tile.hpp"

#include <algorithm>

#include "kernels/simd.hpp"

namespace bosket::kernel {
namespace {

using enum Distance;
using Doubles = Vec<double>;
constexpr int width = lanes<double>;

template <Distance kind>
Doubles term(Doubles a, Doubles b) {
  if constexpr (kind == manhattan || kind == chebyshev || kind == braycurtis) {
    return abs(a - b);
  }
  if constexpr (kind == canberra) return a == b ? splat(0.0) : abs(a - b) / (abs(a) + abs(b));
  if constexpr (kind == hamming) return a != b ? splat(1.0) : splat(0.0);
  if constexpr (kind == dot || kind == cosine) return a * b;
  return (a - b) * (a - b);
}

template <Distance kind>
Doubles step(Doubles total, Doubles a, Doubles b) {
  if constexpr (kind == fused_euclidean) return multiply_add(b - a, b - a, total);
  if constexpr (kind == chebyshev) return max(total, term<kind>(a, b));

  return total + term<kind>(a, b);
}

Doubles one_less_cosine(Doubles dots, double square, Doubles squares) {
  const Doubles size = min(sqrt((dots / square) * (dots / squares)), splat(1.0));
  return dots < 0 ? 1.0 + size : 1.0 - size;
}

template <Distance kind>
Doubles finish(const DistanceTile& tile, Doubles total, Index row, Index column) {
  if constexpr (kind == euclidean || kind == fused_euclidean) return sqrt(total);
  if constexpr (kind == hamming) return total / static_cast<double>(tile.dimensions);
  if constexpr (kind == cosine)
    return one_less_cosine(total, tile.row_squares[row], load(tile.column_squares + column));
  return total;
}

// Several rows and vectors of columns at once, so that their additions overlap and each loaded
// value serves several pairs.
template <Distance kind, int Rows, int Vectors>
[[gnu::flatten]] void distance_block(const DistanceTile& tile, Index first, Index column) {
  const Index dimensions = tile.dimensions;
  const double* rows = tile.rows + first * dimensions;
  Doubles totals[Rows][Vectors] = {};
  [[maybe_unused]] Doubles scales[Rows][Vectors] = {};  // the denominators of Bray-Curtis
  for (Index dimension = 0; dimension < dimensions; ++dimension) {
    const double* others = tile.columns.coordinate(dimension) + column;
    unrolled<Rows>([&](int row) {
      const Doubles own = splat(rows[row * dimensions + dimension]);
      unrolled<Vectors>([&](int v) {
        const Doubles other = load(others + v * width);
        totals[row][v] = step<kind>(totals[row][v], own, other);
        if constexpr (kind == braycurtis) scales[row][v] += abs(own + other);
      });
    });
  }
  unrolled<Rows * Vectors>([&](int at) {
    const Index row = first + at / Vectors, left = column + at % Vectors * width;
    Doubles total = totals[at / Vectors][at % Vectors];
    if constexpr (kind == braycurtis) {
      total = total == 0 ? total : total / scales[at / Vectors][at % Vectors];
    }
    store(tile.out + row * tile.out_stride + left, finish<kind>(tile, total, row, left),
          tile.column_count - left);
  });
}

template <Distance kind, int Rows, int Vectors>
void distance_strip(const DistanceTile tile, Index first) {
  Index column = 0;
  for (; column + (Vectors - 1) * width < tile.column_count; column += Vectors * width) {
    distance_block<kind, Rows, Vectors>(tile, first, column);
  }
  for (; Vectors > 1 && column < tile.column_count; column += width) {
    distance_block<kind, Rows, 1>(tile, first, column);
  }
}

// The shapes of the blocks are the quickest of those measured.
template <Distance kind>
void distance_rows(const DistanceTile& tile) {
  constexpr bool products = kind == dot || kind == cosine;
  constexpr int rows = products             ? 8
                       : kind == braycurtis ? 2
                                            : 4,
                vectors = products ? 1 : vector_registers / 8;
  Index row = 0;
  for (; row + rows <= tile.row_count; row += rows) distance_strip<kind, rows, vectors>(tile, row);
  for (; row < tile.row_count; ++row) distance_strip<kind, 1, 2>(tile, row);
}

// Merges a row's columns with the panel's, so each lane takes its terms in order, with zeros
// between.
template <Distance kind>
[[gnu::flatten]] void sparse_rows(const SparseTile tile) {
  constexpr int vectors = sparse_panel_width / width;
  for (Index at = 0; at < std::ssize(tile.rows); ++at) {
    Doubles totals[vectors] = {};
    Index next = 0;
    const auto add = [&](double own) {
      const double* others = tile.panel + next++ * sparse_panel_width;
      unrolled<vectors>(
          [&](int v) { totals[v] = step<kind>(totals[v], splat(own), load(others + v * width)); });
    };
    tile.table.for_each(tile.rows[at], [&](std::int32_t column_index, double own) {
      while (tile.column_indices[next] < column_index) add(0);
      if (tile.column_indices[next] == column_index) return add(own);
      unrolled<vectors>([&](int v) { totals[v] = step<kind>(totals[v], splat(own), Doubles{}); });
    });
    while (tile.column_indices[next] < INT32_MAX) add(0);
    unrolled<vectors>([&](int v) {
      store(tile.out + at * tile.out_stride + v * width,
            kind == euclidean ? sqrt(totals[v]) : totals[v], tile.column_count - v * width);
    });
  }
}

// A square of terms is computed along the rows, and transposed so that a lane sums one pair.
template <Distance kind, class T, class U>
[[gnu::flatten]] void sum_each_pair(const RowPairs pairs, const T* own, const U* others, bool root,
                                    double* out) {
  const Index step_of_others = pairs.other_rows.size() > 1;
  const auto joined = [](Doubles a, Doubles b) { return kind == chebyshev ? max(a, b) : a + b; };
  const Index columns = pairs.table.columns, count = std::ssize(pairs.rows);
  for (Index first = 0; first < count; first += width) {
    const T* a[width];
    const U* b[width];
    unrolled<width>([&](int lane) {
      const Index pair = std::min(first + lane, count - 1);
      a[lane] = own + pairs.rows[pair] * columns;
      b[lane] = others + pairs.other_rows[pair * step_of_others] * columns;
    });
    Doubles total = {};
    Index column = 0;
    for (; column + width <= columns; column += width) {
      Doubles terms[width];
      unrolled<width>([&](int lane) {
        terms[lane] = term<kind>(load_doubles(a[lane] + column), load_doubles(b[lane] + column));
      });
      transpose(terms);
      unrolled<width>([&](int at) { total = joined(total, terms[at]); });
    }
    for (; column < columns; ++column) {
      Doubles x, y;
      unrolled<width>([&](int lane) {
        x[lane] = a[lane][column];
        y[lane] = b[lane][column];
      });
      total = joined(total, term<kind>(x, y));
    }
    if (kind == hamming) total /= static_cast<double>(columns);
    store(out + first, root ? sqrt(total) : total, count - first);
  }
}

// Calls body(kind) as a compile-time constant, if it is one of `kinds`.
template <Distance... kinds, class Body>
void with_kernel(Distance kind, Body body) {
  ((kind == kinds ? body(std::integral_constant<Distance, kinds>()) : void()), ...);
}

}  // namespace

void distance_tile(const DistanceTile& tile) {
  with_kernel<sqeuclidean, euclidean, fused_euclidean, manhattan, chebyshev, hamming, canberra,
              braycurtis, dot, cosine>(tile.kind, [&](auto kind) { distance_rows<kind()>(tile); });
}

void sparse_distance_tile(const SparseTile& tile) {
  with_kernel<sqeuclidean, euclidean, manhattan, chebyshev, canberra>(
      tile.kind, [&](auto kind) { sparse_rows<kind()>(tile); });
}

void cosine_distances(const double* dots, double square, const double* squares, Index count,
                      double* out) {
  for (Index at = 0; at < count; at += width)
    store(out + at, one_less_cosine(load(dots + at), square, load(squares + at)), count - at);
}

void pair_distances(Distance given, const RowPairs& pairs, double* out) {
  const bool root = given == euclidean || given == fused_euclidean;
  with_kernel<sqeuclidean, manhattan, chebyshev, hamming, canberra, dot>(
      root              ? sqeuclidean
      : given == cosine ? dot
                        : given,
      [&](auto kind) {
        pairs.table.values.visit([&](const auto* own) {
          pairs.other_table.values.visit(
              [&](const auto* others) { sum_each_pair<kind()>(pairs, own, others, root, out); });
        });
      });
}

Index nearest_in_panel(const double* point, Index dimensions, Panel<double> panel, Index count) {
  return with_dimensions(dimensions, [&](auto fixed_dimensions) {
    constexpr int vectors = 2;
    Doubles positions = lane_numbers<double>(), least = splat(infinity), least_places = splat(0.0);
    for (Index first = 0; first < count; first += vectors * lanes<double>) {
      Doubles totals[vectors] = {};
      for (Index dimension = 0; dimension < fixed_dimensions; ++dimension) {
        unrolled<vectors>([&](int v) {
          const Doubles others = load(panel.coordinate(dimension) + first + v * lanes<double>);
          totals[v] = step<sqeuclidean>(totals[v], splat(point[dimension]), others);
        });
      }
      unrolled<vectors>([&](int v) {
        const Doubles total = positions < static_cast<double>(count) ? totals[v] : infinity;
        least_places = total < least ? positions : least_places;
        least = min(least, total);
        positions += lanes<double>;
      });
    }
    const Doubles overall = least_lane(least);
    if (const Mask holders = at_most(least, overall); std::has_single_bit(holders)) [[likely]] {
      return static_cast<Index>(least_places[lowest(holders)]);
    }
    return static_cast<Index>(least_lane(least == overall ? least_places : infinity)[0]);
  });
}

void binary_row(const Mask* row, const Mask* table, Index bits, RowIds columns, Distance kind,
                double* out) {
  const Index words = divide_up(bits, mask_width);
  for (const RowId column : columns) {
    const Mask* other = table + column * words;
    Index unequal = 0, either = 0;
    for (Index word = 0; word < words; ++word) {
      unequal += std::popcount(row[word] ^ other[word]);
      either += std::popcount(row[word] | other[word]);
    }
    const Index scale = kind == Distance::hamming ? bits
                        : kind == Distance::dice  ? 2 * either - unequal
                                                  : either;
    *out++ = static_cast<double>(unequal) / static_cast<double>(std::max<Index>(scale, 1));
  }
}

}  // namespace bosket::kernel
