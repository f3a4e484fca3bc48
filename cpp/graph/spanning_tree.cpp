#include "graph/spanning_tree.hpp"

#include "graph/concurrent_union_find.hpp"
#include "metric/tiles.hpp"

namespace bosket {
namespace {

// Without an embedding nothing can be pruned, and Prim's algorithm measures each pair just once.
SpanningTree through_all_pairs(const Metric& metric, double alpha, std::span<const double> cores) {
  Buffer<double> scaled(cores.begin(), cores.end());
  for (double& core : scaled) core *= alpha;
  SpanningTree tree{prim(metric, row_range(0, metric.size()), scaled),
                    {cores.begin(), cores.end()}};
  sort_edges(tree.edges);
  return tree;
}

SpanningTree through_distinct_points(const DistinctRows& rows, const NearestNeighbors& points,
                                     Reachability reachability, std::span<const double> cores) {
  PointTree found = boruvka(points, rows, reachability, cores);
  const RowIds order = points.index().tree().order();

  SpanningTree tree{std::move(found.edges), Buffer<double>(rows.row_count())};
  parallel_each(std::ssize(tree.edges), [&](Index at) {
    const auto [weight, a, b] = tree.edges[at];
    tree.edges[at] = Edge::between(rows.first_row(order[a]), rows.first_row(order[b]), weight);
  });
  std::atomic<Index> edges = std::ssize(tree.edges);
  tree.edges.resize(rows.row_count() - 1);
  parallel_each(std::ssize(order), [&](Index position) {
    tree.core_distances[rows.first_row(order[position])] = found.core_distances[position];
  });
  parallel_each(std::ssize(order), [&](Index position) {
    const RowId point = order[position];
    if (rows.count(point) == 1) return;
    const double core = found.core_distances[position];
    // By rounding, a point at distance 0 may yet have a greater core distance.
    const RowId equal = rows.first_row(found.lowest_equals[position]);
    const RowId hub = tree.core_distances[equal] <= core ? equal : rows.first_row(point);
    Index at = edges.fetch_add(rows.count(point) - 1);
    rows.for_each_copy(point, [&](RowId copy) {
      tree.core_distances[copy] = core;
      tree.edges[at++] = Edge::between(hub, copy, reachability.alpha * core);
    });
  });
  sort_edges(tree.edges);
  return tree;
}

}  // namespace

SpanningTree spanning_tree(const Metric& metric, Reachability reachability) {
  if (!metric.is_embedded())
    return through_all_pairs(metric, reachability.alpha,
                             core_distances(metric, reachability.min_samples));
  const DistinctRows rows(metric);
  return through_distinct_points(rows, NearestNeighbors(rows.points()), reachability, {});
}

SpanningTree spanning_tree(const DistinctRows& rows, const NearestNeighbors& points,
                           Reachability reachability, std::span<const double> cores) {
  return rows.points().is_embedded() ? through_distinct_points(rows, points, reachability, cores)
                                     : through_all_pairs(rows.points(), reachability.alpha, cores);
}

SpanningTree spanning_tree(const SparseRows& graph, Reachability reachability) {
  return spanning_tree(graph, reachability.alpha, core_distances(graph, reachability.min_samples));
}

SpanningTree spanning_tree(const SparseRows& graph, double alpha, Buffer<double> cores) {
  SpanningTree tree{.core_distances = std::move(cores)};
  Edges stored(graph.starts[graph.rows]);
  parallel_each(graph.rows, 256, [&](Index row) {
    graph.for_each(row, [&, at = graph.starts[row]](RowId other, double distance) mutable {
      const double core = std::max(tree.core_distances[row], tree.core_distances[other]);
      stored[at++] = Edge::between(row, other, std::max(distance, alpha * core));
    });
  });
  for (RowId row = 1; row < graph.rows; ++row) stored.push_back({infinity, 0, row});
  tree.edges = kruskal(graph.rows, std::move(stored));
  return tree;
}

Edges prim(const Metric& metric, RowIds rows, std::span<const double> cores) {
  Edges tree;
  Buffer<RowId> outside(rows.begin() + 1, rows.end());
  Edges links(outside.size(), no_edge);  // the lightest from each of those into the tree

  Stage stage("spanning tree", std::ssize(outside));
  for (RowId newest = rows[0]; !outside.empty(); stage.advance()) {
    using Choice = std::pair<Edge, Index>;
    const auto relax = [&](Index at, std::span<const double> distances) {
      Choice best{no_edge, 0};
      for (const double distance : distances) {
        const double weight = std::max({distance, cores[newest], cores[outside[at]]});
        if (weight <= links[at].weight) {
          links[at] = std::min(links[at], Edge::between(newest, outside[at], weight));
        }
        if (links[at].weight <= best.first.weight) best = std::min(best, Choice{links[at], at});
        ++at;
      }
      return best;
    };
    const auto [edge, at] = one_to_many(metric, newest, outside, relax);
    tree.push_back(edge);
    newest = outside[at];
    // Kept in order, so that a precomputed matrix is read in order.
    outside.erase(outside.begin() + at);
    links.erase(links.begin() + at);
  }
  return tree;
}

Edges kruskal(Index rows, Edges edges) {
  sort_edges(edges);
  ConcurrentUnionFind sets(rows);
  Edges tree;
  serial_each(std::ssize(edges), [&](Index at) {
    if (sets.join(edges[at].low, edges[at].high)) tree.push_back(edges[at]);
  });
  return tree;
}

Buffer<double> core_distances(const SparseRows& graph, Index min_samples) {
  Buffer<double> cores(graph.rows, infinity);
  parallel_blocks(graph.rows, 256, [&](Index begin, Index end) {
    std::vector<double> distances;
    for (Index row = begin; row < end; ++row) {
      distances = {0};
      graph.for_each(row, [&](Index other, double distance) {
        if (other != row) distances.push_back(distance);
      });
      if (std::ssize(distances) < min_samples) continue;
      std::ranges::nth_element(distances, distances.begin() + min_samples - 1);
      cores[row] = distances[min_samples - 1];
    }
  });
  return cores;
}

Buffer<double> core_distances(const Metric& metric, Index min_samples) {
  Buffer<double> cores(metric.size(), 0);
  if (min_samples == 1) return cores;
  const NearestNeighbors rows(metric);
  rows.for_each(rows.index(), min_samples, [&](RowId position, std::span<const Neighbor> nearest) {
    cores[rows.index().tree().order()[position]] = nearest.back().distance;
  });
  return cores;
}

}  // namespace bosket
