#include "density/hdbscan/weighted_tree.hpp"

#include "base/sum.hpp"
#include "density/hdbscan/weighted_cores.hpp"

namespace bosket {

SpanningTree weighted_spanning_tree(const Metric& metric, Weights weights,
                                    Reachability reachability) {
  const DistinctRows rows(metric);
  Buffer<double> totals(rows.points().size());
  parallel_each(std::ssize(totals), [&](RowId point) {
    CompensatedSum total{weights[rows.first_row(point)]};
    rows.for_each_copy(point, [&](RowId copy) { total += weights[copy]; });
    totals[point] = total.value();
  });
  const NearestNeighbors points(rows.points());
  return spanning_tree(rows, points, reachability,
                       weighted_core_distances(points, {totals.data()}, reachability.min_samples));
}

SpanningTree weighted_spanning_tree(const SparseRows& graph, Weights weights,
                                    Reachability reachability) {
  return spanning_tree(graph, reachability.alpha,
                       weighted_core_distances(graph, weights, reachability.min_samples));
}

}  // namespace bosket
