// The minimum spanning tree, under the mutual reachability distance
//
//   max(alpha core(a), alpha core(b), distance(a, b)),
//
// where core(a) is the distance to a's min_samples-th nearest row, counting a itself. With
// min_samples = 1 that is the distance, and the tree is the one that Kruskal's algorithm gives.
#pragma once

#include "graph/edge.hpp"
#include "metric/distinct.hpp"
#include "neighbors/nearest.hpp"

namespace bosket {

struct Reachability {
  Index min_samples = 1;  // at most the number of rows
  double alpha = 1;
};

struct SpanningTree {
  Edges edges;  // sorted
  Buffer<double> core_distances;
};

SpanningTree spanning_tree(const Metric& metric, Reachability reachability);

// The same on a sparse matrix of distances. Parts that it leaves apart are joined at infinity.
SpanningTree spanning_tree(const SparseRows& graph, Reachability reachability);

// The same two with given core distances, by point of the indexed `rows` or by row of the graph.
SpanningTree spanning_tree(const DistinctRows& rows, const NearestNeighbors& points,
                           Reachability reachability, std::span<const double> cores);
SpanningTree spanning_tree(const SparseRows& graph, double alpha, Buffer<double> cores);

// The tree of some rows with given core distances, which go by row, in quadratic time. Not sorted.
Edges prim(const Metric& metric, RowIds rows, std::span<const double> cores);

// The sorted spanning tree, or forest, of the given edges.
Edges kruskal(Index rows, Edges edges);

// Infinite for a row that stores too few.
Buffer<double> core_distances(const SparseRows& graph, Index min_samples);
Buffer<double> core_distances(const Metric& metric, Index min_samples);

// The tree of the distinct points, by their positions in the index, in no order.
struct PointTree {
  Edges edges;
  Buffer<double> core_distances;
  Buffer<RowId> lowest_equals;  // the lowest point at distance 0, which is usually the point itself
};

// It finds the core distances, unless they are given, by point.
PointTree boruvka(const NearestNeighbors& points, const DistinctRows& rows,
                  Reachability reachability, std::span<const double> cores = {});

}  // namespace bosket
