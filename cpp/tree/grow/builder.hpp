// A tree while it is grown and pruned.
#pragma once

#include <optional>

#include "tree/data/ranked_table.hpp"
#include "tree/tree.hpp"

namespace bosket {

// How a node sends rows on. It has a threshold or steps, as a fitted node does.
struct Test {
  Index column = -1;
  Branch branches = 2;
  Branch missing = 0;
  double threshold = std::numeric_limits<double>::quiet_NaN();
  std::vector<Step> steps;

  // Sends the values above the last limit, up to `limit`, to `branch`.
  void add_step(double limit, Branch branch) {
    if (!steps.empty() && steps.back().branch == branch) steps.pop_back();
    steps.push_back({limit, branch});
  }

  // Steps for a nominal column: level_of(i), ascending, takes branch_of(i); other levels `usual`.
  template <class LevelOf, class BranchOf>
  void route_levels(Index count, LevelOf level_of, BranchOf branch_of, Branch usual) {
    for (Index i = 0; i < count; ++i) {
      if (level_of(i) > (i ? level_of(i - 1) + 1 : 0)) add_step(level_of(i) - 1, usual);
      add_step(level_of(i), branch_of(i));
    }
    add_step(infinity, usual);
  }
};

// A branch for each level of a nominal or ordinal column.
Test test_of_each_level(const RankedTable& table, Index column);

// The total weight of each label.
void sum_by_label(Samples samples, std::span<double> totals);

struct GrowingNode {
  double threshold = std::numeric_limits<double>::quiet_NaN();
  std::int32_t column = -1;
  Branch missing = 0;
  std::span<GrowingNode> children;
  std::span<const Step> steps;
  std::span<const double> targets;  // of a leaf that keeps some
  double weight = 0;
  std::span<double> values;  // and after them, the statistics that the method records
  double cost = 0;           // of its subtree, as the method's pruning counts it
  double trial_cost = 0;     // the same under a change that the pruning considers

  bool is_leaf() const { return children.empty(); }
  double* statistics() const { return values.data() + values.size(); }
  // Sets the weight and the class shares from the node's rows.
  void count_classes(Samples samples);
  void prune() { *this = {.weight = weight, .values = values, .cost = cost}; }
};

// Nodes never move, so threads may work on different subtrees at once.
class TreeBuilder {
 public:
  // From here on a tree's values are stored sparse, if most are zero.
  static constexpr Index least_sparse_width = 32;

  // Each node holds `width` values and `recorded` statistics, all zero at first. If `sparse`, it
  // holds neither, but gets from `make_numbers` a pair for each class that it has: that, and its
  // share.
  TreeBuilder(Index width, Index recorded, bool sparse = false)
      : width_(width), recorded_(recorded), sparse_(sparse), root_(make_leaves(1)[0]) {}

  bool is_sparse() const { return sparse_; }

  GrowingNode& root() { return root_; }
  std::span<GrowingNode> make_leaves(Index count);
  void set_test(GrowingNode& node, const Test& test);
  std::span<double> make_numbers(Index count) { return arenas_.local().make<double>(count); }
  void split(GrowingNode& node, const Test& test) {
    node.children = make_leaves(test.branches);
    set_test(node, test);
  }
  // Puts the subtree of a child in its parent's place.
  void raise(GrowingNode child, GrowingNode& parent) const;

  // The nodes that hang from the root. One that weighs at most `empty` has its parent's values.
  Tree finish(std::optional<double> empty = {});

 private:
  Index width_, recorded_;
  bool sparse_;
  PerThread<Arena> arenas_;
  GrowingNode& root_;
};

}  // namespace bosket
