// HDBSCAN* (Campello, Moulavi, Zimek and Sander 2015), from the spanning tree on.
#pragma once

#include "density/hdbscan/condensed_tree.hpp"
#include "graph/spanning_tree.hpp"

namespace bosket {

// How clusters are chosen from the condensed tree. Sizes are total weights.
struct ClusterSelection {
  double min_cluster_size;
  double max_cluster_size;
  double epsilon;
  bool select_leaves;  // and not by excess of mass
  bool allow_single_cluster;
};

struct HdbscanOptions {
  Reachability reachability;
  ClusterSelection selection;
  Weights weights;  // positive
};

struct FlatClusters {
  Buffer<Index> labels;  // numbered by their first row
  Buffer<double> probabilities;
  Buffer<double> outlier_scores;
  Buffer<double> reaches;  // by label: the greatest distance at which a row is still in it

  // By cluster of the condensed tree.
  std::vector<Label> owners;    // the selected cluster that holds it, if any
  std::vector<double> densest;  // the least distance at which it, or one below it, holds a row
};

struct HdbscanResult {
  FlatClusters clusters;
  Matrix linkage;
  Buffer<double> core_distances;  // only with weights
};

// `tree` is the spanning tree under mutual reachability.
HdbscanResult hdbscan(SpanningTree tree, const HdbscanOptions& options);

FlatClusters flat_clusters(const CondensedTree& tree, const ClusterSelection& selection);

}  // namespace bosket
