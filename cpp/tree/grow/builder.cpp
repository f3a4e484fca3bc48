#include "tree/grow/builder.hpp"

#include <bit>
#include <stdexcept>

namespace bosket {
namespace {

// Numbers the summaries of a tree. It remembers one for each hash, which catches most repeats.
class Summaries {
 public:
  explicit Summaries(Index nodes)
      : recent_(std::bit_ceil<std::size_t>(std::min<Index>(nodes, 4096))) {}

  std::int32_t number(double weight, std::span<const double> values, Tree& tree) {
    const auto mixed = [](std::uint64_t hash, double value) {
      return (std::rotl(hash, 23) ^ std::bit_cast<std::uint64_t>(value) >> 24) * 0x9e3779b97f4a7c15;
    };
    const auto hash = std::accumulate(values.begin(), values.end(), mixed(0, weight), mixed);
    Known& known = recent_[hash >> 52 & (recent_.size() - 1)];
    if (known.number < 0 || tree.weights[known.number] != weight ||
        !std::ranges::equal(values, known.values)) {
      known = {static_cast<std::int32_t>(tree.weights.size()), values};
      tree.weights.push_back(weight);
      append(values, tree);
    }
    return known.number;
  }

 private:
  struct Known {
    std::int32_t number = -1;
    std::span<const double> values;
  };

  static void append(std::span<const double> values, Tree& tree) {
    if (!tree.sparse_width) {
      for (const double value : values) tree.values.push_back(value);
      return;
    }
    for (std::size_t at = 0; at < values.size(); at += 2) {
      tree.value_columns.push_back(static_cast<std::int32_t>(values[at]));
      tree.values.push_back(values[at + 1]);
    }
    tree.value_starts.push_back(std::ssize(tree.values));
  }

  std::vector<Known> recent_;
};

// Deep in a tree a node has few classes, however many there are.
void compress_values(Tree& tree, Index width) {
  if (width < TreeBuilder::least_sparse_width ||
      3 * std::ranges::count(tree.values, 0.0) < 2 * std::ssize(tree.values))
    return;
  std::vector<double> kept;
  tree.value_starts = {0};
  for (const double* row = tree.values.data(); row < tree.values.data() + tree.values.size();
       row += width) {
    for (std::int32_t k = 0; k < width; ++k) {
      if (row[k] != 0) kept.push_back(row[k]), tree.value_columns.push_back(k);
    }
    tree.value_starts.push_back(std::ssize(kept));
  }
  tree.values = std::move(kept);
  tree.sparse_width = width;
}

}  // namespace

Test test_of_each_level(const RankedTable& table, Index column) {
  Test test = {.column = column, .branches = static_cast<Branch>(table[column].type.levels)};
  for (Branch level = 0; level < test.branches; ++level) test.add_step(level, level);
  test.steps.back().limit = infinity;
  return test;
}

void sum_by_label(Samples samples, std::span<double> totals) {
  parallel_sums(std::ssize(samples), totals, [=](Index begin, Index end, double* sums) {
    if (totals.size() == 2) {  // in registers, where an addition need not wait for the last store
      double first = 0, second = 0;
      for (const auto [row, label, weight] : samples.subspan(begin, end - begin)) {
        first += weight - weight * label;
        second += weight * label;
      }
      sums[0] = first, sums[1] = second;
    } else {
      std::fill_n(sums, totals.size(), 0.0);
      for (Index at = begin; at < end; ++at) sums[samples[at].label] += samples[at].weight;
    }
  });
}

void GrowingNode::count_classes(Samples samples) {
  sum_by_label(samples, values);
  weight = std::accumulate(values.begin(), values.end(), 0.0);
  if (weight == 0) return;
  for (double& share : values) share /= weight;
}

std::span<GrowingNode> TreeBuilder::make_leaves(Index count) {
  Arena& arena = arenas_.local();
  const std::span leaves = arena.make<GrowingNode>(count);
  if (sparse_) return leaves;
  for (GrowingNode& leaf : leaves)
    leaf.values = arena.make<double>(width_ + recorded_).first(width_);
  return leaves;
}

void TreeBuilder::set_test(GrowingNode& node, const Test& test) {
  node.threshold = test.threshold;
  node.column = static_cast<std::int32_t>(test.column);
  node.missing = test.missing;
  if (test.steps.empty()) return;
  const std::span steps = arenas_.local().make<Step>(test.steps.size());
  std::ranges::copy(test.steps, steps.begin());
  node.steps = steps;
}

void TreeBuilder::raise(GrowingNode child, GrowingNode& parent) const {
  std::copy_n(child.statistics(), recorded_, parent.statistics());
  child.values = parent.values;
  parent = child;
}

Tree TreeBuilder::finish(std::optional<double> empty) {
  std::vector<GrowingNode*> order = {&root_};
  for (std::size_t at = 0; at < order.size(); ++at) {
    __builtin_prefetch(order[std::min(at + 8, order.size() - 1)]);
    for (GrowingNode& child : order[at]->children) order.push_back(&child);
  }
  if (order.size() > INT32_MAX) throw std::length_error("The tree has too many nodes.");
  const Index count = std::ssize(order);
  Tree tree;
  tree.nodes.resize(count);
  tree.missing.resize(count);
  tree.summary.resize(count);
  tree.statistics.resize(count * recorded_);
  if (sparse_) tree.sparse_width = width_, tree.value_starts = {0};
  Summaries summaries(count);
  NodeId next_child = 1;
  for (Index at = 0; at < count; ++at) {
    __builtin_prefetch(&order[std::min(at + 16, count - 1)]->values);
    __builtin_prefetch(order[std::min(at + 8, count - 1)]->values.data());
    const GrowingNode& node = *order[at];
    tree.nodes[at] = {node.threshold, node.column, next_child};
    next_child += node.children.size();
    for (GrowingNode& child : node.children) {
      if (!empty || child.weight > *empty) continue;
      child.weight = 0;
      std::ranges::copy(node.values, child.values.begin());
    }
    tree.missing[at] = node.missing;
    tree.summary[at] = summaries.number(node.weight, node.values, tree);
    for (Index k = 0; k < recorded_; ++k)
      tree.statistics[at * recorded_ + k] = node.statistics()[k];
    for (const double target : node.targets) {
      tree.target_leaves.push_back(static_cast<NodeId>(at));
      tree.targets.push_back(target);
    }
    if (node.steps.empty()) continue;
    tree.step_starts.resize(at + 1, std::ssize(tree.steps));
    tree.steps.insert(tree.steps.end(), node.steps.begin(), node.steps.end());
  }
  if (!tree.steps.empty()) tree.step_starts.resize(count + 1, std::ssize(tree.steps));
  if (!sparse_) compress_values(tree, width_);
  tree.weights.shrink_to_fit();
  tree.values.shrink_to_fit();
  tree.target_leaves.shrink_to_fit();
  tree.targets.shrink_to_fit();
  return tree;
}

}  // namespace bosket
