#pragma once

#include "base/parallel.hpp"
#include "metric/metric.hpp"

namespace bosket {

// A distance for each pair of places, kept in the row of the lower.
class Triangle {
 public:
  explicit Triangle(Index size) : starts_(size) {
    Index next = 0;
    for (Index low = 0; low < size; ++low) {
      const Index top = low / band * band;
      starts_[low] = next - top;
      next += stride_from(top);
    }
    distances_.resize(next);
  }

  // Indexed by the higher place.
  double* operator[](Index low) { return distances_.data() + starts_[low]; }

  // Measures the given rows, one for each place. Calls done(low) in parallel as rows are complete.
  template <class Done>
  void fill(const Metric& metric, RowIds rows, const Done& done) {
    constexpr Index width = 256;
    parallel_blocks(size() - 1, band, [&](Index top, Index bottom) {
      for (Index left = top; left < size(); left += width) {
        checkpoint();
        metric.tile({.rows = rows.subspan(top, bottom - top),
                     .other = metric,
                     .columns = rows.subspan(left, std::min(width, size() - left)),
                     .out = (*this)[top] + left,
                     .stride = stride_from(top)});
      }
      for (auto low = static_cast<RowId>(top); low < bottom; ++low) done(low);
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
