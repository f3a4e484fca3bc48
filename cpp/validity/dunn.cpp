#include "metric/tiles.hpp"
#include "validity/clustering.hpp"
#include "validity/indices.hpp"

namespace bosket {

Extremes extremes(const Metric& metric, Labelling labelling) {
  const Clustering clustering(labelling.labels, labelling.count, labelling.weights,
                              row_range(0, metric.size()));
  const RowIds rows = clustering.members();
  Buffer<Extremes> by_row(rows.size(), {infinity, 0});
  const Tiling tiling{TileOrder::by_row, 256, 256, /*for_sums=*/true};
  for_each_tile(metric, rows, metric, rows, tiling, [&](PairTile& tile) {
    if (tile.left < tile.top) return;
    const double* distances = tile.measure();
    for (Index at = tile.top; at < tile.top + tile.height; ++at) {
      auto [separation, diameter] = by_row[at];
      for (const RowId other : tile.request.columns) {
        const bool together = labelling.labels[rows[at]] == labelling.labels[other];
        diameter = std::max(diameter, together ? *distances : 0);
        separation = std::min(separation, together ? infinity : *distances);
        ++distances;
      }
      by_row[at] = {separation, diameter};
    }
  });
  return {std::ranges::min(by_row, {}, &Extremes::separation).separation,
          std::ranges::max(by_row, {}, &Extremes::diameter).diameter};
}

}  // namespace bosket
