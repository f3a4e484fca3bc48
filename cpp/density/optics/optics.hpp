// OPTICS (Ankerst, Breunig, Kriegel and Sander 1999).
//
// The next row is the one with the least reachability, max(core(p), distance(p, row)) over the rows
// p already taken, and of equal ones the lowest. Its predecessor is the first p that gave it that.
#pragma once

#include "metric/metric.hpp"
#include "runtime/buffer.hpp"

namespace bosket {

struct OpticsOptions {
  Index min_samples;  // at most the number of rows
  double max_eps;
  Index max_edges;  // with more edges than this to store, it takes quadratic time instead
};

// By row, but for the ordering itself.
struct OpticsResult {
  explicit OpticsResult(Index rows)
      : core_distances(rows), reachability(rows, infinity), predecessors(rows, -1) {
    ordering.reserve(rows);
  }

  Buffer<Index> ordering;
  Buffer<double> core_distances;
  Buffer<double> reachability;
  Buffer<Index> predecessors;
};

OpticsResult optics(const Metric& metric, const OpticsOptions& options);

// On a square sparse matrix of distances, in which absent pairs are far apart.
OpticsResult optics(const SparseRows& graph, const OpticsOptions& options);

// Clusters as valleys of a reachability plot with steep sides: the xi method of the OPTICS paper,
// with the correction of Schubert and Gertz (2018).
struct XiOptions {
  double xi;
  Index min_samples;
  Index min_cluster_size;
  bool predecessor_correction;
};

// `plot` and `predecessors` go by position in the ordering, and a predecessor is a position or -1.
// Returns the first and the last position of each cluster, inner clusters before those around them.
Buffer<Index> xi_clusters(std::span<const double> plot, std::span<const Index> predecessors,
                          const XiOptions& options);

}  // namespace bosket
