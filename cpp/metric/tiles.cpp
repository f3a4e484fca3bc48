#include "metric/tiles.hpp"

#include "kernels/sparse_sweep.hpp"

namespace bosket {
namespace {

// Few large tiles would leave threads idle, and half of each one on the diagonal is waste. But a
// sparse tile must repay the index of its rows.
Index tile_side(const Metric& metric, Index pairs) {
  if (!metric.sparse_embedding()) return pairs < 1 << 19 ? 64 : 128;
  const double side = std::sqrt(static_cast<double>(pairs) / (8 * thread_count()));
  return round_up(static_cast<Index>(std::clamp(side, 1.0, 512.0)), kernel::sweep_width);
}

}  // namespace

void for_each_tile(const Metric& metric, RowIds rows, const Metric& other, RowIds columns,
                   const Tiling& tiling, const std::function<void(PairTile&)>& visit) {
  const Index down = divide_up(std::ssize(rows), tiling.height);
  const Index across = divide_up(std::ssize(columns), tiling.width);
  PerThread<Buffer<double>> scratch;
  Stage stage(tiling.stage, down);
  const auto run = [&](Index band, Index strip) {
    const Index top = band * tiling.height,
                height = std::min(tiling.height, std::ssize(rows) - top);
    const Index left = strip * tiling.width,
                width = std::min(tiling.width, std::ssize(columns) - left);
    const Tile request{.rows = rows.subspan(top, height),
                       .other = other,
                       .columns = columns.subspan(left, width),
                       .for_sums = tiling.for_sums};
    PairTile tile{top, left, height, width, metric, request, scratch.local()};
    visit(tile);
  };
  if (tiling.order == TileOrder::pair_once) {
    // A round-robin tournament: in each round, each band meets one other.
    for (Index round = 0; round < down; ++round, stage.advance()) {
      parallel_for(down, [&](Index band) {
        if (const Index strip = (round + down - band) % down; band <= strip) run(band, strip);
      });
    }
    return;
  }
  parallel_for(down, [&](Index band) {
    if (tiling.order == TileOrder::any) {
      parallel_for(across, [&](Index strip) { run(band, strip); });
    } else {
      for (Index strip = 0; strip < across; ++strip, checkpoint()) run(band, strip);
    }
    stage.advance();
  });
}

void pairwise_distances(const Metric& rows, const Metric& columns, double* out) {
  const bool symmetric = &rows == &columns;
  const Index height = rows.size(), width = columns.size();
  const Index side = tile_side(rows, height * width);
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

}  // namespace bosket
