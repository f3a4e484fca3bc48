#pragma once

#include "graph/adjacency.hpp"

namespace bosket {

// The graph with a node for each label. Sums run in the order of the nodes.
Adjacency contract(const SparseRows& graph, std::span<const Label> labels, Loops loops);

}  // namespace bosket
