#include "tree/predict/predictor.hpp"

#include "runtime/parallel.hpp"

namespace bosket {
namespace {

struct Part {
  NodeId node;
  double share;
};

// Calls visit(leaf, share) for each leaf below `top` that a row reaches. With `whole` the row is
// not shared out, but takes the heaviest branch.
template <class Visit>
void spread(const TreeView& tree, const Queries& queries, Index query, NodeId top, bool whole,
            Visit visit) {
  std::vector<Part> parts = {{top, 1}};
  while (!parts.empty()) {
    const auto [node, share] = parts.back();
    parts.pop_back();
    if (tree.nodes[node].is_leaf()) {
      visit(node, share);
      continue;
    }
    Branch branch = 0;
    queries.visit([&, at = node](auto value_of) {
      branch = tree.branch(at, value_of(queries.row(query), tree.nodes[at].column));
    });
    const NodeId first = tree.nodes[node].first_child;
    if (branch == every_branch && whole) {
      branch =
          first_heaviest(tree.branches(node), [&](Index at) { return tree.weight(first + at); });
    }
    if (branch != every_branch) {
      parts.push_back({first + branch, share});
      continue;
    }
    for (NodeId child = first + tree.branches(node) - 1; child >= first; --child) {
      if (tree.weight(child) == 0) continue;
      parts.push_back({child, share * (tree.weight(child) / tree.weight(node))});
    }
  }
}

template <class Width>
void add_answers(const TreeView& tree, const LeafIndices& reached, Width width, double weight,
                 double* __restrict sum) {
  for (const NodeId leaf : reached.nodes) {
    const double* answer = tree.answer(leaf, width);
    for (Index k = 0; k < width; ++k) *sum++ += weight * answer[k];
  }
}

}  // namespace

bool is_sound(const TreeView& tree, Index columns) {
  const Index count = std::ssize(tree.nodes), steps = std::ssize(tree.steps);
  if (count == 0 || tree.missing.size() != count || tree.summary.size() != count) return false;
  const auto is_summary = [&](std::int32_t at) { return 0 <= at && at < std::ssize(tree.weights); };
  if (!std::ranges::all_of(tree.summary, is_summary)) return false;
  if (!tree.nodes.back().is_leaf() || tree.width() == 0) return false;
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

Buffer<double> sum_answers(std::span<const TreeView> trees, const Queries& queries,
                           const Voting& voting) {
  const Index width = trees[0].width();
  Buffer<double> sums(queries.count * width, 0.0);
  for_each_batch(trees, queries, [&](const LeafIndices& reached) {
    const TreeView& tree = trees[reached.tree];
    const double weight = voting.weights[reached.tree];
    double* sum = &sums[reached.first_query * width];
    if (reached.all_in_leaves && voting.classes.empty()) {
      return with_small(width, [&](auto fixed) { add_answers(tree, reached, fixed, weight, sum); });
    }
    std::vector<double> mixed;
    for (Index query = reached.first_query; const NodeId stop : reached.nodes) {
      const double* answer = tree.answer(stop, width);
      if (!reached.all_in_leaves && !tree.nodes[stop].is_leaf()) {
        mixed.assign(width, 0);
        spread(tree, queries, query, stop, /*whole=*/false, [&](NodeId leaf, double share) {
          for (Index k = 0; k < width; ++k) mixed[k] += share * tree.answer(leaf, width)[k];
        });
        answer = mixed.data();
      }
      sum = &sums[query++ * width];
      if (voting.classes.empty()) {
        for (Index k = 0; k < width; ++k) sum[k] += weight * answer[k];
      }
      for (const Index classes : voting.classes) {
        sum[first_largest(answer, classes, voting.slack)] += weight;
        sum += classes;
        answer += classes;
      }
    }
  });
  return sums;
}

Buffer<NodeId> leaves_reached(std::span<const TreeView> trees, const Queries& queries) {
  Buffer<NodeId> leaves(queries.count * std::ssize(trees));
  for_each_batch(trees, queries, [&](const LeafIndices& reached) {
    const TreeView& tree = trees[reached.tree];
    for (Index query = reached.first_query; const NodeId stop : reached.nodes) {
      NodeId& answer = leaves[query * std::ssize(trees) + reached.tree] = stop;
      if (!reached.all_in_leaves && !tree.nodes[stop].is_leaf()) {
        spread(tree, queries, query, stop, /*whole=*/true,
               [&](NodeId leaf, double) { answer = leaf; });
      }
      ++query;
    }
  });
  return leaves;
}

LeafShares leaf_shares(const TreeView& tree, const Queries& queries) {
  Buffer<NodeId> reached(queries.count);
  for_each_batch({&tree, 1}, queries, [&](const LeafIndices& found) {
    std::ranges::copy(found.nodes, &reached[found.first_query]);
  });
  LeafShares result = {.starts = {0}};
  for (Index query = 0; query < queries.count; ++query) {
    if (query % 256 == 0) checkpoint();
    spread(tree, queries, query, reached[query], /*whole=*/false, [&](NodeId leaf, double share) {
      result.leaves.push_back(leaf);
      result.shares.push_back(share);
    });
    result.starts.push_back(std::ssize(result.leaves));
  }
  return result;
}

}  // namespace bosket
