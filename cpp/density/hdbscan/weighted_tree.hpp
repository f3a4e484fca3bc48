#pragma once

#include "graph/spanning_tree.hpp"

namespace bosket {

// The spanning tree under mutual reachability, where a row's core distance is the least within
// which the rows, itself included, weigh min_samples. The weights are positive.
SpanningTree weighted_spanning_tree(const Metric& metric, Weights weights,
                                    Reachability reachability);
SpanningTree weighted_spanning_tree(const SparseRows& graph, Weights weights,
                                    Reachability reachability);

}  // namespace bosket
