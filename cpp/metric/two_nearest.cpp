#include "metric/two_nearest.hpp"

#include "metric/tiles.hpp"

namespace bosket {

Buffer<TwoNearest> two_nearest(const Metric& metric, RowIds rows, const Metric& other,
                               RowIds targets) {
  Buffer<TwoNearest> found(rows.size());

  for_each_run(metric, rows, other, targets,
               [&](Index at, Index first, std::span<const double> run) {
                 for (auto target = static_cast<Label>(first); const double distance : run) {
                   found[at].offer(target++, distance);
                 }
               });
  return found;
}

}  // namespace bosket
