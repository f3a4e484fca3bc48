#include "kernels/distance_tile.hpp"

#include <algorithm>

#include "kernels/simd.hpp"

namespace bosket::kernel {
namespace {

using Doubles = Vec<double>;

template <Fold fold>
Doubles step(Doubles total, Doubles a, Doubles b) {
  if constexpr (fold == Fold::fused_euclidean) return multiply_add(b - a, b - a, total);
  if constexpr (fold == Fold::manhattan) return total + abs(a - b);
  if constexpr (fold == Fold::chebyshev) return max(total, abs(a - b));
  if constexpr (fold == Fold::hamming) return a != b ? total + 1.0 : total;
  if constexpr (fold == Fold::dot || fold == Fold::cosine) return total + a * b;
  return total + (a - b) * (a - b);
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

// Several rows at once, so that their additions overlap and a loaded column serves them all.
template <Fold fold, int Rows>
void fold_strip(const FoldTile& tile, Index first) {
  const Index dimensions = tile.dimensions;
  const double* rows = tile.rows + first * dimensions;
  for (Index column = 0; column < tile.column_count; column += lanes<double>) {
    Doubles totals[Rows] = {};
    for (Index dimension = 0; dimension < dimensions; ++dimension) {
      const Doubles others = load(tile.columns.coordinate(dimension) + column);
      unrolled<Rows>([&](int row) {
        totals[row] = step<fold>(totals[row], splat(rows[row * dimensions + dimension]), others);
      });
    }
    unrolled<Rows>([&](int row) {
      store(tile.out + (first + row) * tile.out_stride + column,
            finish<fold>(tile, totals[row], first + row, column), tile.column_count - column);
    });
  }
}

template <Fold fold>
void fold_all(const FoldTile tile) {
  Index row = 0;
  for (; row + 8 <= tile.row_count; row += 8) fold_strip<fold, 8>(tile, row);
  for (; row < tile.row_count; ++row) fold_strip<fold, 1>(tile, row);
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
    case Fold::dot:
      return fold_all<Fold::dot>(tile);
    case Fold::cosine:
      return fold_all<Fold::cosine>(tile);
  }
}

Index nearest_in_panel(const double* point, Index dimensions, Panel<double> panel, Index count) {
  return with_dimensions(dimensions, [&](auto fixed_dimensions) {
    constexpr int vectors = 2;
    Doubles places, least = splat(infinity), least_places = splat(0.0);
    unrolled<lanes<double>>([&](int lane) { places[lane] = lane; });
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

void jaccard_row(const Mask* row, const Mask* table, Index words, RowIds columns, double* out) {
  for (const RowId column : columns) {
    const Mask* other = table + column * words;
    Index unequal = 0, either = 0;
    for (Index word = 0; word < words; ++word) {
      unequal += std::popcount(row[word] ^ other[word]);
      either += std::popcount(row[word] | other[word]);
    }
    *out++ = static_cast<double>(unequal) / static_cast<double>(std::max<Index>(either, 1));
  }
}

}  // namespace bosket::kernel
