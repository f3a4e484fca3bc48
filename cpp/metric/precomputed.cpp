#include "metric/precomputed.hpp"

namespace bosket {

PrecomputedMetric::PrecomputedMetric(DenseRows matrix, RowIds own_columns)
    : PrecomputedMetric(matrix, own_columns,
                        matrix.rows == matrix.columns && !find_asymmetry(matrix, 0)) {}

bool PrecomputedMetric::accepts(const Metric& other) const {
  const auto* given = dynamic_cast<const PrecomputedMetric*>(&other);
  if (!given) return false;
  if (given->own_columns_.empty()) return given->size() == matrix_.columns;
  const auto [least, greatest] = std::ranges::minmax(given->own_columns_);
  return std::ssize(given->own_columns_) == given->size() && least >= 0 &&
         greatest < matrix_.columns;
}

double PrecomputedMetric::distance(RowId row, const Metric& other, RowId column) const {
  if (&other == this) {
    if (!symmetric_ && column < row) std::swap(row, column);
    return row == column ? 0 : matrix_(row, column);
  }
  const RowIds columns = static_cast<const PrecomputedMetric&>(other).own_columns_;
  return matrix_(row, columns.empty() ? column : columns[column]);
}

void PrecomputedMetric::tile(const Tile& tile) const {
  if (&tile.other != this || !symmetric_) {
    return tile.fill([&](RowId row, RowId column) { return distance(row, tile.other, column); });
  }
  // A single column is read from its mirror image, a row.
  const bool mirrored = tile.columns.size() == 1;
  const Index down = mirrored ? 1 : size(), across = mirrored ? size() : 1;
  matrix_.values.visit([&](const auto* values) {
    tile.fill([=](RowId row, RowId column) {
      return row == column ? 0.0 : values[row * down + column * across];
    });
  });
}

std::optional<std::pair<Index, Index>> find_asymmetry(DenseRows matrix, double tolerance) {
  using Found = std::optional<std::pair<Index, Index>>;
  // A few rows at a time, so that the mirrored entries share cache lines.
  const auto search = [&](Index begin, Index end) -> Found {
    for (Index column = begin; column < matrix.columns; ++column) {
      for (Index row = begin; row < std::min(end, column); ++row) {
        if (std::abs(matrix(row, column) - matrix(column, row)) > tolerance) {
          return std::pair(row, column);
        }
      }
    }
    return std::nullopt;
  };
  return parallel_reduce(matrix.rows, 16, search, [](Found& first, const Found& next) {
    if (!first) first = next;
  });
}

}  // namespace bosket
