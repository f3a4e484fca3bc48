// A nominal test has a branch for every level. Most of those are empty if the levels are many, and
// most such tests are pruned. So a branch is made only once a row takes it, or the tree is final.
#pragma once

#include "tree/grow/descent.hpp"
#include "tree/split/histogram.hpp"

namespace bosket {

class LevelBranches {
 public:
  LevelBranches(const RankedTable& table, TreeBuilder& builder)
      : table_(table), builder_(builder) {}

  // Gives a node the branches that these rows take, if its column is nominal.
  void make_for(GrowingNode& node, Samples rows);

  // Gives every node all its branches.
  void complete(Index rows);

 private:
  Index levels_of(const GrowingNode& node) const {
    return node.column < 0 ? 0 : table_[node.column].type.levels;
  }
  void make_all(GrowingNode& node) { rebranch(node, test_of_each_level(table_, node.column)); }
  void rebranch(GrowingNode& node, Test test);

  const RankedTable& table_;
  TreeBuilder& builder_;
  PerThread<HistogramBuilder> histograms_;
};

}  // namespace bosket
