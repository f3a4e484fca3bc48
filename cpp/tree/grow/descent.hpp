// Rows on their way down a growing tree with any number of branches to a node.
#pragma once

#include <functional>
#include <stdexcept>

#include "tree/grow/builder.hpp"

namespace bosket {

// The rows of a node, sorted in place by the branch that they take. A threshold, which only C4.5
// brings here, shares out the rows that lack the value.
class NodePartition {
 public:
  struct Scratch {
    Buffer<Rank> unpacked;
    Buffer<Branch> of_rank;
    Buffer<Sample> sorted;
  };

  NodePartition() = default;
  NodePartition(const RankedTable& table, const GrowingNode& node, std::span<Sample> samples,
                Scratch& scratch);

  std::span<Sample> all_rows() const { return samples_; }
  std::span<Sample> own_rows(Index branch) const {
    return samples_.subspan(starts_[branch], starts_[branch + 1] - starts_[branch]);
  }
  // Where a missing value takes every branch, the rows that this one gets a share of.
  Samples shared_rows(Index branch) const;
  // A branch's own rows and then its share of those, which `storage` holds if there are any.
  std::span<Sample> rows_of(Index branch, Buffer<Sample>& storage) const;

 private:
  std::span<Sample> samples_;
  std::vector<Index> starts_;  // of each branch, and of the rows that are shared out
  std::vector<double> shares_;
};

// A recursion over a subtree, which reorders the rows. Threads work on different subtrees at once.
struct Descent {
  const RankedTable& table;
  Index row_cost;  // about how many operations `enter` takes for a row
  // It may split the node, and says whether to go on into its children.
  std::function<bool(GrowingNode&, Samples rows, Index depth)> enter;
  // Called once these are done. It says whether to enter the node again.
  std::function<bool(GrowingNode&, const NodePartition&)> leave;
  PerThread<NodePartition::Scratch> scratch;

  void from(GrowingNode& top, std::span<Sample> samples);
};

// Columns with many levels can flood a tree with empty leaves.
struct Overgrowth : std::length_error {
  Overgrowth() : std::length_error("The tree would have more than 50 nodes for each row.") {}
  static void check(Index nodes, Index rows) {
    if (nodes >= 1'000'000 + 50 * rows) throw Overgrowth();
  }
};

// Top-down induction. expand(node, rows, depth) describes a node by its rows, and may split it;
// finish(node) follows once the subtrees of a split node are complete.
void grow_downwards(
    const RankedTable& table, GrowingNode& root, std::span<Sample> samples,
    const std::function<void(GrowingNode&, Samples, Index)>& expand,
    const std::function<void(GrowingNode&)>& finish = [](GrowingNode&) {});

}  // namespace bosket
