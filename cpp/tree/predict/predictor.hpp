// Prediction, by one tree or by many.
#pragma once

#include "tree/predict/walk.hpp"

namespace bosket {

// How the answers of several trees are combined.
struct Voting {
  Weights weights;  // of the trees
  // Empty to add up the trees' values. Otherwise each tree votes for one class of each output, and
  // this says how many classes these have.
  std::span<const Index> classes;
  double slack = 0;  // a vote goes to the first class whose share is within this of the largest
};

// The leaves that each query reaches, and with what share of itself, as compressed sparse rows.
struct LeafShares {
  Buffer<std::int64_t> starts;
  Buffer<NodeId> leaves;
  Buffer<double> shares;
};

// Queries by the nodes of all trees, as compressed sparse rows that mark the way to each leaf.
struct DecisionPaths {
  Buffer<std::int64_t> starts;
  Buffer<NodeId> nodes;
  Buffer<std::int64_t> ones;
};

// The weighted sum over the trees: queries by values. It is formed in the order of the trees.
Buffer<double> sum_answers(std::span<const TreeView> trees, const Queries& queries,
                           const Voting& voting);

// The mean over the trees for one row, with the bits of that sum over their number. It needs no
// job. False if the row is shared out, or values are sparse.
bool mean_answer(std::span<const TreeView> trees, const double* row, std::span<double> mean);

// Queries by trees. Where a missing value takes every branch, the heaviest is followed.
Buffer<NodeId> leaves_reached(std::span<const TreeView> trees, const Queries& queries);

DecisionPaths decision_paths(std::span<const TreeView> trees, const Queries& queries);

LeafShares leaf_shares(const TreeView& tree, const Queries& queries);

inline Index first_largest(const double* values, Index count, double slack) {
  double largest = values[0];
  for (Index at = 1; at < count; ++at) largest = std::max(largest, values[at]);
  Index first = 0;  // without a branch, which would be mispredicted
  for (Index at = count - 1; at >= 0; --at) first = values[at] >= largest - slack ? at : first;
  return first;
}

}  // namespace bosket
