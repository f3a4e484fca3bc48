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
  if (tree.sparse_width) {
    for (const NodeId leaf : reached.nodes) tree.add_answer(leaf, weight, sum), sum += width;
    return;
  }
  for (const NodeId leaf : reached.nodes) {
    const double* answer = tree.answer(leaf, width);
    for (Index k = 0; k < width; ++k) *sum++ += weight * answer[k];
  }
}

// For each tree of one output that has fewer nodes than there are queries, the class that each
// summary of a leaf votes for. The other trees get none.
std::vector<std::vector<std::int32_t>> votes_by_summary(std::span<const TreeView> trees,
                                                        const Queries& queries,
                                                        const Voting& voting) {
  std::vector<std::vector<std::int32_t>> votes(trees.size());
  if (voting.classes.size() != 1) return votes;
  parallel_each(std::ssize(trees), block_for(queries.count), [&](Index at) {
    const TreeView& tree = trees[at];
    if (std::ssize(tree.nodes) >= queries.count) return;
    votes[at].assign(tree.weights.size(), -1);
    std::vector<double> scratch;
    for (NodeId node = 0; node < std::ssize(tree.nodes); ++node) {
      std::int32_t& vote = votes[at][tree.summary[node]];
      if (vote >= 0 || !tree.nodes[node].is_leaf()) continue;
      const double* shares = tree.answer(node, tree.width(), scratch);
      vote = static_cast<std::int32_t>(first_largest(shares, tree.width(), voting.slack));
    }
  });
  return votes;
}

}  // namespace

Buffer<double> sum_answers(std::span<const TreeView> trees, const Queries& queries,
                           const Voting& voting) {
  const Index width = trees[0].width();
  Buffer<double> sums(queries.count * width, 0.0);
  const auto votes = votes_by_summary(trees, queries, voting);
  for_each_batch(trees, queries, [&](const LeafIndices& reached) {
    const TreeView& tree = trees[reached.tree];
    const double weight = voting.weights[reached.tree];
    double* sum = &sums[reached.first_query * width];
    if (reached.all_in_leaves && voting.classes.empty()) {
      return with_small(width, [&](auto fixed) { add_answers(tree, reached, fixed, weight, sum); });
    }
    if (reached.all_in_leaves && !votes[reached.tree].empty()) {
      for (const NodeId leaf : reached.nodes)
        sum[votes[reached.tree][tree.summary[leaf]]] += weight, sum += width;
      return;
    }
    std::vector<double> mixed;
    for (Index query = reached.first_query; const NodeId stop : reached.nodes) {
      const double* answer = tree.answer(stop, width, mixed);
      if (!reached.all_in_leaves && !tree.nodes[stop].is_leaf()) {
        mixed.assign(width, 0);
        spread(tree, queries, query, stop, /*whole=*/false,
               [&](NodeId leaf, double share) { tree.add_answer(leaf, share, mixed.data()); });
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

// The row takes a step in each tree in turn, so that the loads overlap.
bool mean_answer(std::span<const TreeView> trees, const double* row, std::span<double> mean) {
  constexpr Index together = 128;
  const Index width = std::ssize(mean);
  struct Walker {
    const Node* node;
    const Node* root;
  };
  std::array<Walker, together> walkers;
  std::array<std::uint8_t, together> active;
  std::ranges::fill(mean, 0.0);
  for (Index first = 0; first < std::ssize(trees); first += together) {
    const auto some = trees.subspan(first, std::min(together, std::ssize(trees) - first));
    Index count = std::ssize(some);
    for (Index at = 0; at < count; ++at) {
      if (some[at].sparse_width) return false;
      walkers[at] = {some[at].nodes.data(), some[at].nodes.data()};
      active[at] = static_cast<std::uint8_t>(at);
    }
    for (;;) {
      Index kept = 0;
      for (const auto at : std::span(active).first(count)) {
        active[kept] = at;
        kept += !walkers[at].node->is_leaf();
      }
      if ((count = kept) == 0) break;
      for (const auto at : std::span(active).first(count)) {
        auto& [node, root] = walkers[at];
        const double value = row[node->column];
        Branch branch = value > node->threshold;
        if (std::isunordered(value, node->threshold)) [[unlikely]] {
          branch = some[at].branch(static_cast<NodeId>(node - root), value);
          if (branch == every_branch) return false;
        }
        __builtin_prefetch(node = root + node->first_child + branch);
      }
    }
    std::array<const double*, together> answers;
    for (Index at = 0; at < std::ssize(some); ++at) {
      answers[at] =
          some[at].answer(static_cast<NodeId>(walkers[at].node - walkers[at].root), width);
    }
    for (Index k = 0; k < width; ++k) {
      double sum = mean[k];
      for (Index at = 0; at < std::ssize(some); ++at) sum += answers[at][k];
      mean[k] = sum;
    }
  }
  for (double& sum : mean) sum /= trees.size();
  return true;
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

DecisionPaths decision_paths(std::span<const TreeView> trees, const Queries& queries) {
  const Index members = std::ssize(trees);
  std::vector<Index> firsts = {0};
  for (const TreeView& tree : trees) firsts.push_back(firsts.back() + std::ssize(tree.nodes));
  struct Ascent {
    NodeId parent, depth;
  };
  Buffer<Ascent> ascents(firsts.back(), Ascent{0, 0});
  // By depth, the way to each tree's last node, which is a deepest. In a lopsided tree, as sparse
  // rows give, most of any path lies along it, and is copied.
  Buffer<NodeId> longest(firsts.back(), -1);
  parallel_for(members, [&](Index at) {
    Ascent* own = &ascents[firsts[at]];
    for (NodeId node = 0; node + 1 < std::ssize(trees[at].nodes); ++node) {
      std::fill_n(own + trees[at].nodes[node].first_child, trees[at].branches(node),
                  Ascent{node, own[node].depth + 1});
    }
    auto node = static_cast<NodeId>(trees[at].nodes.size() - 1);
    for (Index depth = own[node].depth; depth >= 0; --depth, node = own[node].parent)
      longest[firsts[at] + depth] = static_cast<NodeId>(firsts[at] + node);
  });
  const Buffer<NodeId> leaves = leaves_reached(trees, queries);
  DecisionPaths paths = {.starts = Buffer<std::int64_t>(queries.count + 1, 0)};
  parallel_each(queries.count, block_for(4 * members), [&](Index query) {
    for (Index at = 0; at < members; ++at)
      paths.starts[query + 1] += 1 + ascents[firsts[at] + leaves[query * members + at]].depth;
  });
  std::partial_sum(paths.starts.begin(), paths.starts.end(), paths.starts.begin());
  if (firsts.back() > INT32_MAX)
    throw std::length_error("The trees have too many nodes for one matrix.");
  paths.nodes.resize(paths.starts.back());
  paths.ones = parallel_fill<std::int64_t>(paths.starts.back(), 1);
  parallel_each(queries.count, block_for(32 * members), [&](Index query) {
    NodeId* out = paths.nodes.data() + paths.starts[query];
    for (Index at = 0; at < members; ++at) {
      const auto first = static_cast<NodeId>(firsts[at]);
      NodeId node = first + leaves[query * members + at];
      const Index length = 1 + ascents[node].depth;
      Index depth = length - 1;
      for (; depth >= 0 && node != longest[first + depth]; --depth)
        out[depth] = std::exchange(node, first + ascents[node].parent);
      std::copy_n(&longest[first], depth + 1, out);
      out += length;
    }
  });
  return paths;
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
