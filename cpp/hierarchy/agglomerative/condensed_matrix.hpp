#pragma once

#include "metric/tiles.hpp"

namespace bosket {

// A condensed distance matrix: a distance for each pair of positions, kept in the row of the lower.
class CondensedMatrix {
 public:
  explicit CondensedMatrix(Index size) : starts_(size) {
    Index next = 0;
    for (Index low = 0; low < size; ++low) {
      const Index top = low / band * band;
      starts_[low] = next - top;
      next += stride_from(top);
    }
    distances_.resize(next);
  }

  // Indexed by the higher position.
  double* operator[](Index low) { return distances_.data() + starts_[low]; }

  // Measures the given rows, one for each position. Calls done(low) as each is complete.
  template <class Done>
  void fill(const Metric& metric, RowIds rows, const Done& done) {
    for_each_tile(metric, rows.first(size() - 1), metric, rows, {TileOrder::by_row, band, band},
                  [&](PairTile& tile) {
                    if (tile.left >= tile.top)
                      tile.write((*this)[tile.top] + tile.left, stride_from(tile.top));
                    for (RowId low = tile.top;
                         tile.left + tile.width == size() && low < tile.top + tile.height; ++low)
                      done(low);
                  });
  }

 private:
  // The rows of a band are equally long, so that a tile is written in place.
  static constexpr Index band = 128;

  Index size() const { return std::ssize(starts_); }

  // No power of two, or the rows would evict each other from the cache.
  Index stride_from(Index top) const { return round_up(size() - top, 8) | 8; }

  Buffer<Index> starts_;
  Buffer<double> distances_;
};

}  // namespace bosket
