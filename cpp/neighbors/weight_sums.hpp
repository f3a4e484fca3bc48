#pragma once

#include "base/sum.hpp"
#include "neighbors/kd_tree.hpp"

namespace bosket {

// Weighs neighbours by `members` of a leaf, by whole nodes or one by one. The totals are correctly
// rounded, so that the order in which neighbours turn up cannot tip a row.
struct WeightSums {
  using Total = CompensatedSum;

  WeightSums(const KdTree& tree_, Weights weights) : tree(tree_), by_position(tree.size()) {
    parallel_each(tree.size(), [&](Index at) { by_position[at] = weights[tree.order()[at]]; });
    by_node = tree.summarize(
        [&](NodeId leaf) {
          CompensatedSum total;
          add(total, leaf, tree[leaf].members());
          return total;
        },
        [](CompensatedSum left, const CompensatedSum& right) { return left += right; });
  }

  void add(Total& total, NodeId leaf, Mask members) const {
    for (const int member : Members(members)) total += by_position[tree[leaf].begin + member];
  }
  void add(Total& total, NodeId node) const { total += by_node[node]; }
  void add_position(Total& total, RowId at) const { total += by_position[at]; }
  static double value(const Total& total) { return total.value(); }

  const KdTree& tree;
  Buffer<double> by_position;
  Buffer<CompensatedSum> by_node;
};

}  // namespace bosket
