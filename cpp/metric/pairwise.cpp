#include "metric/pairwise.hpp"

#include "metric/tiles.hpp"

namespace bosket {

void pairwise_distances(const Metric& rows, const Metric& columns, double* out) {
  const bool symmetric = &rows == &columns;
  const Index height = rows.size(), width = columns.size();
  // Few large tiles would leave threads idle, and half of each one on the diagonal is waste.
  const Index side = height * width < 1 << 19 ? 64 : 128;
  for_each_tile(
      rows, row_range(0, height), columns, row_range(0, width), {TileOrder::any, side, side},
      [&](PairTile& tile) {
        if (symmetric && tile.left < tile.top) return;
        tile.write(out + tile.top * width + tile.left, width);
        for (Index column = tile.left; symmetric && column < tile.left + tile.width; ++column) {
          for (Index row = tile.top; row < std::min(tile.top + tile.height, column); ++row) {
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
