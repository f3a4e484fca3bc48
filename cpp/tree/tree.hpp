// A fitted tree of any method, as flat arrays. Nodes are numbered level by level, so the children
// of node i are those from its first_child up to that of node i + 1.
#pragma once

#include <algorithm>
#include <cmath>

#include "base/rounding.hpp"
#include "runtime/buffer.hpp"

namespace bosket {

using NodeId = std::int32_t;
using Branch = std::int32_t;

// Where a missing value goes in C4.5: down all branches, in proportion to their weights.
inline constexpr Branch every_branch = -1;

// All that a step of prediction reads, as a rule. A value of at most `threshold` takes branch 0 and
// a greater one branch 1. A node with any other test has NaN there, and steps instead.
struct Node {
  double threshold;
  std::int32_t column;  // negative in a leaf
  NodeId first_child;
  bool is_leaf() const { return column < 0; }
};

// A value takes the branch of the first step whose limit is not below it. The last is infinite.
struct Step {
  double limit;
  Branch branch;
  std::int32_t padding = 0;  // or stray bytes of the heap would be stored with the tree
};

inline Branch branch_among(std::span<const Step> steps, double value) {
  const Step* first = steps.data();
  for (std::size_t count = steps.size(); count > 1; count -= count / 2) {
    first += first[count / 2 - 1].limit < value ? count / 2 : 0;
  }
  return first->branch;
}

// The first of `count` weights that is the largest but for rounding.
template <class WeightOf>
Index first_heaviest(Index count, WeightOf weight_of) {
  Index heaviest = 0;
  for (Index at = 1; at < count; ++at) {
    if (weight_of(at) > weight_of(heaviest) * (1 + tie_tolerance)) heaviest = at;
  }
  return heaviest;
}

template <template <class> class Array>
struct BasicTree {
  Array<Node> nodes;
  Array<Branch> missing;  // the branch of a missing value
  // Most nodes are small, and few of those differ. So nodes share their summaries: a weight, and
  // the class shares or the means.
  Array<std::int32_t> summary;
  Array<double> weights;
  Array<double> values;
  Array<double> statistics;         // for each node: what the method records
  Array<std::int64_t> step_starts;  // one more than the nodes, or none if no node has steps
  Array<Step> steps;
  // On request, a sample of the training targets in each leaf that has several, by ascending leaf.
  Array<NodeId> target_leaves;
  Array<double> targets;
};

template <class T>
using OwnedArray = std::vector<T>;
template <class T>
using BorrowedArray = std::span<const T>;

using Tree = BasicTree<OwnedArray>;

struct TreeView : BasicTree<BorrowedArray> {
  Index width() const { return std::ssize(values) / std::ssize(weights); }
  double weight(NodeId node) const { return weights[summary[node]]; }
  const double* answer(NodeId node, Index width) const { return &values[summary[node] * width]; }
  Branch branches(NodeId node) const {
    return nodes[node + 1].first_child - nodes[node].first_child;
  }

  Branch branch(NodeId node, double value) const {
    const double threshold = nodes[node].threshold;
    if (!std::isunordered(value, threshold)) [[likely]] {
      return value > threshold;
    }
    if (std::isnan(value)) return missing[node];
    const auto begin = step_starts[node], end = step_starts[node + 1];
    return branch_among(steps.subspan(begin, end - begin), value);
  }
};

}  // namespace bosket
