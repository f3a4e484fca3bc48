// HDBSCAN* (Campello, Moulavi, Zimek and Sander 2015), from the spanning tree on.
#pragma once

#include "graph/dendrogram.hpp"
#include "graph/edge.hpp"

namespace bosket {

struct HdbscanOptions {
  Index min_cluster_size;
  Index max_cluster_size;
  double selection_epsilon;
  bool select_leaves;  // and not by excess of mass
  bool allow_single_cluster;
  double alpha;  // that of the Reachability
};

struct HdbscanResult {
  Buffer<Index> labels;  // numbered by their first row
  Buffer<double> probabilities;
  Buffer<double> outlier_scores;
  Buffer<double> reaches;  // by label: the greatest distance at which a row is still in it
  Matrix linkage;
};

// `edges` is the sorted spanning tree under mutual reachability.
HdbscanResult hdbscan(Edges edges, const HdbscanOptions& options);

}  // namespace bosket
