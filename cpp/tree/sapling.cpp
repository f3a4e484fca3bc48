#include "tree/sapling.hpp"

#include <stdexcept>

namespace bosket {

Test test_of_each_level(const RankedTable& table, Index column) {
  Test test = {.column = column, .branches = static_cast<Branch>(table[column].type.levels)};
  for (Branch level = 0; level < test.branches; ++level) test.add_step(level, level);
  test.steps.back().limit = infinity;
  return test;
}

Sapling::Sapling(Index width, Index recorded)
    : width_(width),
      recorded_(recorded),
      stride_(1 + width + recorded),
      buds_(1),
      numbers_(stride_) {}

void Sapling::count_classes(NodeId node, Samples samples) {
  const std::span<double> shares = values(node);
  sum_by_slot(samples, shares);
  const double total = weight(node) = std::accumulate(shares.begin(), shares.end(), 0.0);
  if (total == 0) return;
  for (double& share : shares) share /= total;
}

NodeId Sapling::add_leaves(Branch count) {
  const NodeId first = size();
  if (count > INT32_MAX - first) throw std::length_error("The tree has too many nodes.");
  for (Branch added = 0; added < count; ++added) buds_.emplace_back();
  if (std::ssize(numbers_) < size() * stride_) numbers_.resize(size() * stride_ * 3 / 2);
  return first;
}

void Sapling::attach(NodeId node, const Test& test, NodeId first_child) {
  buds_[node] = {.threshold = test.threshold,
                 .column = static_cast<std::int32_t>(test.column),
                 .first_child = first_child,
                 .branches = test.branches,
                 .missing = test.missing,
                 .first_step = std::ssize(steps_),
                 .steps = std::ssize(test.steps)};
  if (!test.steps.empty()) steps_.insert(steps_.end(), test.steps.begin(), test.steps.end());
}

void Sapling::raise(NodeId child, NodeId parent) {
  buds_[parent] = buds_[child];
  std::copy_n(statistics(child), recorded_, statistics(parent));
}

Tree Sapling::finish(double empty) {
  std::vector<NodeId> order = {0};
  order.reserve(size());
  for (std::size_t at = 0; at < order.size(); ++at) {
    const NodeId node = order[at], first = buds_[node].first_child;
    for (NodeId child = first; child < first + buds_[node].branches; ++child) {
      order.push_back(child);
      if (weight(child) > empty) continue;
      weight(child) = 0;
      std::ranges::copy(values(node), values(child).begin());
    }
  }

  const Index count = std::ssize(order);
  Tree tree;
  tree.nodes.resize(count);
  tree.missing.resize(count);
  tree.weights.resize(count);
  tree.values.resize(count * width_);
  tree.statistics.resize(count * recorded_);
  NodeId next_child = 1;
  for (Index at = 0; at < count; ++at) {
    const NodeId node = order[at];
    const Bud& bud = buds_[node];
    tree.nodes[at] = {bud.threshold, bud.column, next_child};
    next_child += bud.branches;
    tree.missing[at] = bud.missing;
    tree.weights[at] = weight(node);
    for (Index k = 0; k < width_; ++k) tree.values[at * width_ + k] = values(node)[k];
    for (Index k = 0; k < recorded_; ++k) tree.statistics[at * recorded_ + k] = statistics(node)[k];
    if (bud.steps == 0) continue;
    tree.step_starts.resize(at + 1, std::ssize(tree.steps));
    tree.steps.insert(tree.steps.end(), steps(node).begin(), steps(node).end());
  }
  if (!tree.steps.empty()) tree.step_starts.resize(count + 1, std::ssize(tree.steps));
  return tree;
}

}  // namespace bosket
