// BIRCH's tree of clustering features (Zhang, Ramakrishnan and Livny 1996). A feature is a count, a
// mean and the squared deviations from it, which unlike sums of squares do not cancel (Lang and
// Schubert 2020).
#pragma once

#include <vector>

#include "linalg/matrix.hpp"

namespace bosket {

// The tree in flat arrays: the nodes level by level from the root, and their entries in that
// order. So entry i of an inner level has node i + 1 below it, and the leaves' entries come last.
struct FlatCfTree {
  Buffer<Index> node_sizes;
  Buffer<double> counts;
  Matrix means;
  Buffer<double> deviations;
  double threshold;
};

struct CfOptions {
  Index branching_factor;
  Index max_subclusters;  // beyond this many, the threshold rises and the tree is rebuilt
};

class CfTree {
 public:
  // An empty `state` has a threshold, and means with the right number of columns.
  CfTree(const FlatCfTree& state, CfOptions options);

  void insert(const DenseRows& rows);
  void insert(const SparseRows& rows);

  FlatCfTree flatten() const;

 private:
  struct Feature {
    double count;
    const double* mean;
    double deviations;
  };

  // Means are stored by coordinate, for the search.
  class Node {
   public:
    struct Entry {
      double count;
      double deviations;
      RowId child;
    };

    explicit Node(Index dimensions) : dimensions_(dimensions) {}

    Index size() const { return std::ssize(entries_); }
    bool is_leaf() const { return entries_.empty() || entries_[0].child == 0; }
    RowId child(Index at) const { return entries_[at].child; }

    // Copies the mean to `mean`.
    Feature feature(Index at, double* mean) const;
    Index nearest(const double* point) const;
    double squared_distance(Index at, const double* point) const;

    // The squared radius that an entry would have with the feature.
    double joint_radius(Index at, const Feature& feature) const;

    void absorb(Index at, const Feature& feature);
    void assign(Index at, const Feature& feature, RowId child);
    void append(const Feature& feature, RowId child);

   private:
    Index dimensions_;
    Index capacity_ = 0;
    Buffer<double> means_;
    std::vector<Entry> entries_;
  };

  template <class Read>
  void insert_rows(Index count, Read read);
  void insert(const Feature& feature);
  RowId split(RowId node);
  Feature summary(RowId node, double* mean) const;
  std::vector<RowId> by_level() const;
  void rebuild();

  Index dimensions_;
  CfOptions options_;
  double threshold_;
  std::vector<Node> nodes_;  // node 0 is the root
  Index subclusters_ = 0;
  std::vector<std::pair<RowId, Index>> path_;
};

}  // namespace bosket
