#pragma once

#include <vector>

#include "graph/edge.hpp"

namespace bosket {

// The hierarchy of a spanning tree, less the parts that are too small to be clusters. Going down in
// distance, a cluster is born, sheds rows, and either fades or splits.
//
// Edges of equal weight are cut together, so a cluster may split in more than two, and the tree is
// the same for every spanning tree and every order of the rows.
struct CondensedTree {
  static constexpr Label none = -1;

  struct Cluster {
    Label parent = none;
    double birth = infinity;  // the distance at which the parent splits
    double death;             // at which it splits or sheds its last row
    Index size = 0;
    bool is_leaf = true;
  };

  CondensedTree(const Edges& sorted_edges, Index min_cluster_size);

  std::vector<Cluster> clusters;  // children before parents; empty if the rows are too few
  Buffer<Label> last_clusters;    // by row: the cluster that sheds it
  Buffer<double> exits;           // by row: the distance at which it does
};

}  // namespace bosket
