#pragma once

#include <vector>

#include "base/sum.hpp"
#include "graph/dendrogram.hpp"

namespace bosket {

// A compensated sum that may be infinite, as the density of a pile of duplicates is.
struct Mass {
  CompensatedSum finite;
  bool infinite = false;

  void add(double term, double times = 1) {
    infinite |= term == infinity;
    if (term < infinity) CompensatedSum::add_product(finite.high, finite.low, times, term);
  }
  double value() const { return infinite ? infinity : finite.value(); }
};

// A row of weight w stands for w copies, which hold together down to its core distance.
struct Copies {
  Weights weights;
  std::span<const double> core_distances;  // needed only with weights
};

// A single linkage hierarchy, less the parts that are too small to be clusters. Going down in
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
    double size = 0;          // its weight at birth
    bool is_leaf = true;
    Mass stability;  // its excess of mass: how long its rows stay, in units of 1 / distance
  };

  CondensedTree(const Matrix& linkage, Copies copies, double min_cluster_size);

  Index rows;
  double shortest_link = 0;       // of those above 0, if there is one
  std::vector<Cluster> clusters;  // parents before children; empty if the rows are too few
  Buffer<Label> last_clusters;    // by row: the cluster that sheds it
  Buffer<double> exits;           // by row: the distance at which it does
};

}  // namespace bosket
