#include "tree/predict/soundness.hpp"

#include <algorithm>
#include <cmath>

namespace bosket {
namespace {

bool has_sound_values(const TreeView& tree) {
  if (!tree.sparse_width) return true;
  const auto is_class = [&](std::int32_t k) { return 0 <= k && k < tree.sparse_width; };
  return tree.value_starts.size() == tree.weights.size() + 1 && tree.value_starts[0] == 0 &&
         std::ranges::is_sorted(tree.value_starts) &&
         tree.value_starts.back() == std::ssize(tree.values) &&
         tree.value_columns.size() == tree.values.size() &&
         std::ranges::all_of(tree.value_columns, is_class);
}

}  // namespace

bool is_sound(const TreeView& tree, Index columns) {
  const Index count = std::ssize(tree.nodes), steps = std::ssize(tree.steps);
  if (count == 0 || tree.missing.size() != count || tree.summary.size() != count) return false;
  const auto is_summary = [&](std::int32_t at) { return 0 <= at && at < std::ssize(tree.weights); };
  if (!std::ranges::all_of(tree.summary, is_summary)) return false;
  if (!tree.nodes.back().is_leaf() || tree.width() <= 0 || !has_sound_values(tree)) return false;
  if (tree.nodes.back().first_child != count || tree.targets.size() != tree.target_leaves.size())
    return false;
  const auto is_leaf_with_test = [](const Node& node) {
    return int{node.is_leaf()} & !std::isnan(node.threshold);
  };
  if (std::ranges::any_of(tree.nodes, is_leaf_with_test)) return false;
  for (NodeId at = 0; at + 1 < count; ++at) {
    const auto [threshold, column, first] = tree.nodes[at];
    const Index branches = Index(tree.nodes[at + 1].first_child) - first;
    const bool fits = int{column < columns} & (first > at) & (branches >= 2) &
                      (first + branches <= count) & (tree.missing[at] >= every_branch) &
                      (tree.missing[at] < branches);
    if (column >= 0 ? !fits : branches != 0) return false;
    if (!((column >= 0) & std::isnan(threshold))) continue;
    if (tree.step_starts.size() != count + 1) return false;
    const Index begin = tree.step_starts[at], end = tree.step_starts[at + 1];
    if (begin < 0 || begin >= end || end > steps) return false;
    for (const Step& step : tree.steps.subspan(begin, end - begin)) {
      if (step.branch < 0 || step.branch >= branches) return false;
    }
  }
  return true;
}

}  // namespace bosket
