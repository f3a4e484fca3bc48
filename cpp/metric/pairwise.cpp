#include "metric/pairwise.hpp"

#include "base/parallel.hpp"

namespace bosket {

void pairwise_distances(const Metric& rows, const Metric& columns, double* out) {
  const bool symmetric = &rows == &columns;
  const Index height = rows.size(), width = columns.size();
  // Few large tiles would leave threads idle, and half of each one on the diagonal is waste.
  const Index side = height * width < 1 << 19 ? 64 : 128;
  const Index across = divide_up(width, side), tiles = divide_up(height, side) * across;
  const Buffer<RowId> numbers = row_range(0, std::max(height, width));

  Stage stage("distances", tiles);
  parallel_for(tiles, [&](Index task) {
    stage.advance();
    const Index top = task / across * side, bottom = std::min(top + side, height);
    const Index left = task % across * side, right = std::min(left + side, width);
    if (symmetric && left < top) return;
    rows.tile({.rows = RowIds(numbers).subspan(top, bottom - top),
               .other = columns,
               .columns = RowIds(numbers).subspan(left, right - left),
               .out = out + top * width + left,
               .stride = width});
    if (!symmetric) return;
    for (Index column = left; column < right; ++column) {
      for (Index row = top; row < std::min(bottom, column); ++row) {
        out[column * width + row] = out[row * width + column];
      }
    }
  });
}

DistanceMatrix::DistanceMatrix(const Metric& rows)
    : distances_(rows.size() * rows.size()),
      metric_(PrecomputedMetric::known_symmetric({{distances_.data()}, rows.size(), rows.size()})) {
  pairwise_distances(rows, rows, distances_.data());
}

}  // namespace bosket
