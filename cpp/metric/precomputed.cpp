#include "metric/precomputed.hpp"

#include "base/parallel.hpp"

namespace bosket {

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
  return parallel_reduce(matrix.rows, 16, Found(), search, [](Found& first, const Found& next) {
    if (!first) first = next;
  });
}

}  // namespace bosket
