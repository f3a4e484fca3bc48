// Communities of high modularity by the Leiden algorithm (Traag, Waltman and van Eck 2019).
//
// A graph is symmetric, and its diagonal holds twice each loop. Sums run in the order of the nodes,
// as the twin's do. Communities are numbered by their first node.
#pragma once

#include "base/random.hpp"
#include "graph/adjacency.hpp"

namespace bosket {

struct LeidenOptions {
  double resolution;
  Index iterations;
};

// Improves on a partition, whose labels are below the number of nodes. Each community of the result
// is connected.
Buffer<Label> leiden(const SparseRows& graph, Buffer<Label> communities,
                     const LeidenOptions& options, Random random);

// The graph with a node for each label.
Adjacency aggregate(const SparseRows& graph, std::span<const Label> labels);

// The graph in which the edges that leave a community are loops. The degrees stay, so its
// communities are those of highest modularity that lie within the given ones.
Adjacency confine(const SparseRows& graph, std::span<const Label> labels);

}  // namespace bosket
