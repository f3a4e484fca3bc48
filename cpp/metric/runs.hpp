#pragma once

#include "base/parallel.hpp"
#include "metric/metric.hpp"

namespace bosket {

// Calls visit(place in `rows`, place of a run in `columns`, the distances to that run), with the
// runs of each row in order. Blocks of rows go in parallel.
template <bool for_sums = false, class Visit>
void for_each_run(const Metric& metric, RowIds rows, const Metric& other, RowIds columns,
                  const Visit& visit) {
  // A row's runs are the same at any height, so the threads leave no trace.
  const Index height = std::clamp<Index>(divide_up(std::ssize(rows), thread_count()), 64, 256);
  const Index width = std::min<Index>(128, std::ssize(columns));
  parallel_blocks(std::ssize(rows), height, [&](Index top, Index bottom) {
    Buffer<double> distances((bottom - top) * width);
    for (Index first = 0; first < std::ssize(columns); first += width) {
      checkpoint();
      const Index count = std::min(width, std::ssize(columns) - first);
      metric.tile({.rows = rows.subspan(top, bottom - top),
                   .other = other,
                   .columns = columns.subspan(first, count),
                   .out = distances.data(),
                   .stride = width,
                   .for_sums = for_sums});
      for (Index at = top; at < bottom; ++at) {
        visit(at, first, std::span<const double>(&distances[(at - top) * width], count));
      }
    }
  });
}

}  // namespace bosket
