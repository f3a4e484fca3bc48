// Genie (Gagolewski, Bartoszuk and Cena 2016): single linkage, except that a smallest cluster must
// merge next whenever the Gini index of the clusters' sizes is above a threshold.
#pragma once

#include "graph/edge.hpp"
#include "metric/metric.hpp"

namespace bosket {

struct GenieOptions {
  double gini_threshold;
  Index min_samples;  // of the mutual reachability distance; 1 for the plain one
};

// The edges of the spanning tree, in the order in which they merge. A merge's height is the
// least weight from it on, so that the heights never fall.
Edges genie(const Metric& metric, GenieOptions options);

}  // namespace bosket
