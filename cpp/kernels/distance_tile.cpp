#include "kernels/distance_tile.hpp"

#include <algorithm>

#include "kernels/simd.hpp"

namespace bosket::kernel {
namespace {

using Doubles = Vec<double>;
constexpr int width = lanes<double>;

template <Fold fold>
Doubles term(Doubles a, Doubles b) {
  if constexpr (fold == Fold::manhattan || fold == Fold::chebyshev || fold == Fold::braycurtis) {
    return abs(a - b);
  }
  if constexpr (fold == Fold::canberra) return a == b ? splat(0.0) : abs(a - b) / (abs(a) + abs(b));
  if constexpr (fold == Fold::dot || fold == Fold::cosine) return a * b;
  return (a - b) * (a - b);
}

template <Fold fold>
Doubles step(Doubles total, Doubles a, Doubles b) {
  if constexpr (fold == Fold::fused_euclidean) return multiply_add(b - a, b - a, total);
  if constexpr (fold == Fold::chebyshev) return max(total, term<fold>(a, b));
  if constexpr (fold == Fold::hamming) return a != b ? total + 1.0 : total;
  return total + term<fold>(a, b);
}

template <Fold fold>
Doubles finish(const FoldTile& tile, Doubles total, Index row, Index column) {
  if constexpr (fold == Fold::euclidean || fold == Fold::fused_euclidean) return sqrt(total);
  if constexpr (fold == Fold::hamming) return total / static_cast<double>(tile.dimensions);
  if constexpr (fold == Fold::cosine) {
    const Doubles squared =
        (total / tile.row_squares[row]) * (total / load(tile.column_squares + column));
    const Doubles cosine = min(sqrt(squared), splat(1.0));
    return total < 0 ? 1.0 + cosine : 1.0 - cosine;
  }
  return total;
}

// Several rows and vectors of columns at once, so that their additions overlap and each loaded
// value serves several pairs.
template <Fold fold, int Rows, int Vectors>
[[gnu::flatten]] void fold_block(const FoldTile& tile, Index first, Index column) {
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
        totals[row][v] = step<fold>(totals[row][v], own, other);
        if constexpr (fold == Fold::braycurtis) scales[row][v] += abs(own + other);
      });
    });
  }
  unrolled<Rows * Vectors>([&](int at) {
    const Index row = first + at / Vectors, left = column + at % Vectors * width;
    Doubles total = totals[at / Vectors][at % Vectors];
    if constexpr (fold == Fold::braycurtis) {
      total = total == 0 ? total : total / scales[at / Vectors][at % Vectors];
    }
    store(tile.out + row * tile.out_stride + left, finish<fold>(tile, total, row, left),
          tile.column_count - left);
  });
}

template <Fold fold, int Rows, int Vectors>
void fold_strip(const FoldTile tile, Index first) {
  Index column = 0;
  for (; column + (Vectors - 1) * width < tile.column_count; column += Vectors * width) {
    fold_block<fold, Rows, Vectors>(tile, first, column);
  }
  for (; Vectors > 1 && column < tile.column_count; column += width) {
    fold_block<fold, Rows, 1>(tile, first, column);
  }
}

// The shapes of the blocks are the quickest of those measured.
template <Fold fold>
void fold_all(const FoldTile& tile) {
  constexpr bool products = fold == Fold::dot || fold == Fold::cosine;
  constexpr int rows = products                   ? 8
                       : fold == Fold::braycurtis ? 2
                                                  : 4,
                vectors = products ? 1 : vector_registers / 8;
  Index row = 0;
  for (; row + rows <= tile.row_count; row += rows) fold_strip<fold, rows, vectors>(tile, row);
  for (; row < tile.row_count; ++row) fold_strip<fold, 1, 2>(tile, row);
}

// A square of terms is computed along the rows, and turned so that each lane adds up one pair's.
template <Fold fold, class T, class U>
[[gnu::flatten]] void sum_each_pair(const RowPairs pairs, const T* own, const U* others,
                                    double* out) {
  const Index columns = pairs.table.columns, count = std::ssize(pairs.rows);
  for (Index first = 0; first < count; first += width) {
    const T* a[width];
    const U* b[width];
    unrolled<width>([&](int lane) {
      const Index pair = std::min(first + lane, count - 1);
      a[lane] = own + pairs.rows[pair] * columns;
      b[lane] = others + pairs.other_rows[pair] * columns;
    });
    Doubles total = {};
    Index column = 0;
    for (; column + width <= columns; column += width) {
      Doubles terms[width];
      unrolled<width>([&](int lane) {
        terms[lane] = term<fold>(load_doubles(a[lane] + column), load_doubles(b[lane] + column));
      });
      transpose(terms);
      unrolled<width>([&](int at) { total += terms[at]; });
    }
    for (; column < columns; ++column) {
      Doubles x, y;
      unrolled<width>([&](int lane) {
        x[lane] = a[lane][column];
        y[lane] = b[lane][column];
      });
      total += term<fold>(x, y);
    }
    store(out + first, total, count - first);
  }
}

}  // namespace

void fold_tile(const FoldTile& tile) {
  switch (tile.fold) {
    case Fold::sqeuclidean:
      return fold_all<Fold::sqeuclidean>(tile);
    case Fold::euclidean:
      return fold_all<Fold::euclidean>(tile);
    case Fold::fused_euclidean:
      return fold_all<Fold::fused_euclidean>(tile);
    case Fold::manhattan:
      return fold_all<Fold::manhattan>(tile);
    case Fold::chebyshev:
      return fold_all<Fold::chebyshev>(tile);
    case Fold::hamming:
      return fold_all<Fold::hamming>(tile);
    case Fold::canberra:
      return fold_all<Fold::canberra>(tile);
    case Fold::braycurtis:
      return fold_all<Fold::braycurtis>(tile);
    case Fold::dot:
      return fold_all<Fold::dot>(tile);
    case Fold::cosine:
      return fold_all<Fold::cosine>(tile);
  }
}

void sum_pairs(Fold fold, const RowPairs& pairs, double* out) {
  pairs.table.values.visit([&](const auto* own) {
    pairs.other_table.values.visit([&](const auto* others) {
      if (fold == Fold::dot) return sum_each_pair<Fold::dot>(pairs, own, others, out);
      sum_each_pair<Fold::sqeuclidean>(pairs, own, others, out);
    });
  });
}

Index nearest_in_panel(const double* point, Index dimensions, Panel<double> panel, Index count) {
  return with_dimensions(dimensions, [&](auto fixed_dimensions) {
    constexpr int vectors = 2;
    Doubles places = lane_numbers<double>(), least = splat(infinity), least_places = splat(0.0);
    for (Index first = 0; first < count; first += vectors * lanes<double>) {
      Doubles totals[vectors] = {};
      for (Index dimension = 0; dimension < fixed_dimensions; ++dimension) {
        unrolled<vectors>([&](int v) {
          const Doubles others = load(panel.coordinate(dimension) + first + v * lanes<double>);
          totals[v] = step<Fold::sqeuclidean>(totals[v], splat(point[dimension]), others);
        });
      }
      unrolled<vectors>([&](int v) {
        const Doubles total = places < static_cast<double>(count) ? totals[v] : infinity;
        least_places = total < least ? places : least_places;
        least = min(least, total);
        places += lanes<double>;
      });
    }
    return static_cast<Index>(least_lane(least == least_lane(least) ? least_places : infinity)[0]);
  });
}

void binary_row(const Mask* row, const Mask* table, Index words, RowIds columns, bool dice,
                double* out) {
  for (const RowId column : columns) {
    const Mask* other = table + column * words;
    Index unequal = 0, either = 0;
    for (Index word = 0; word < words; ++word) {
      unequal += std::popcount(row[word] ^ other[word]);
      either += std::popcount(row[word] | other[word]);
    }
    const Index scale = dice ? 2 * either - unequal : either;
    *out++ = static_cast<double>(unequal) / static_cast<double>(std::max<Index>(scale, 1));
  }
}

}  // namespace bosket::kernel
