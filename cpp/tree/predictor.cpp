#include "tree/predictor.hpp"

#include <array>

#include "base/parallel.hpp"

namespace bosket {
namespace {

constexpr Index batch = 256;

// Takes `count` queries down each of some trees, a level at a time, at most a batch in all. Their
// loads overlap, and nothing branches on a comparison. Each stops in a leaf, or where it would take
// every branch. `stops` is trees by queries.
template <class ValueOf>
[[gnu::noinline]] void walk(std::span<const TreeView> trees, const Queries& queries, Index first,
                            Index count, ValueOf value_of, NodeId* stops) {
  struct Walker {
    NodeId node;
    std::int32_t place;
  };
  struct Start {
    const Node* nodes;
    Index row;
  };
  std::array<Walker, batch> walkers;
  std::array<Start, batch> starts;
  std::int32_t active = 0;
  for (const TreeView& tree : trees) {
    for (Index i = 0; i < count; ++i, ++active) {
      walkers[active] = {0, active};
      starts[active] = {tree.nodes.data(), queries.row(first + i)};
    }
  }
  while (active > 0) {
    Walker* kept = walkers.data();
    for (const auto [at, place] : std::span(walkers.data(), active)) {
      const auto [nodes, row] = starts[place];
      const Node& node = nodes[stops[place] = at];
      const std::int32_t in_leaf = node.column >> 31;  // all ones or none
      const double value = value_of(row, node.column & ~in_leaf);
      Index goes_on = in_leaf + 1;
      Branch branch = value > node.threshold;
      if (std::isunordered(value, node.threshold) + goes_on == 2) [[unlikely]] {
        branch = trees[place / count].branch(at, value);
        goes_on = branch != every_branch;
      }
      const NodeId child = node.first_child + branch;
      __builtin_prefetch(nodes + child);
      *kept = {child, place};
      kept += goes_on;
    }
    active = static_cast<std::int32_t>(kept - walkers.data());
  }
}

// Calls visit(first, tree, stops) for batches of queries, each batch in the order of the trees. A
// task takes as many queries through a tree as stay in the cache with it.
template <class Visit>
void for_each_stop(std::span<const TreeView> trees, const Queries& queries, const Visit& visit) {
  const Index members = std::ssize(trees), fair_share = divide_up(queries.count, thread_count());
  const Index cached = std::clamp<Index>((1 << 17) / queries.values_in_a_row(), batch, 1 << 14);
  const Index block = std::max(divide_up(fair_share, fair_share / cached + 1), 4096 / members + 1);
  Stage stage("predicting", divide_up(queries.count, block) * members);
  parallel_blocks(queries.count, block, [&](Index begin, Index end) {
    std::array<NodeId, batch> stops;
    const Index together = std::max<Index>(batch / (end - begin), 1);
    for (Index tree = 0; tree < members; tree += together) {
      const auto some = trees.subspan(tree, std::min(together, members - tree));
      for (Index first = begin; first < end; first += batch) {
        const Index count = std::min(batch, end - first);
        checkpoint();
        queries.visit(
            [&](auto value_of) { walk(some, queries, first, count, value_of, stops.data()); });
        for (Index at = 0; at < std::ssize(some); ++at) {
          visit(first, tree + at, std::span<const NodeId>(&stops[at * count], count));
        }
      }
      stage.advance(std::ssize(some));
    }
  });
}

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

}  // namespace

bool is_sound(const TreeView& tree, Index columns) {
  const Index count = std::ssize(tree.nodes), steps = std::ssize(tree.steps);
  if (count == 0 || tree.missing.size() != count || tree.summary.size() != count) return false;
  const auto is_summary = [&](std::int32_t at) { return 0 <= at && at < std::ssize(tree.weights); };
  if (!std::ranges::all_of(tree.summary, is_summary)) return false;
  if (!tree.nodes.back().is_leaf() || tree.width() == 0) return false;
  for (NodeId at = 0; at + 1 < count; ++at) {
    const auto [threshold, column, first] = tree.nodes[at];
    const Index branches = Index(tree.nodes[at + 1].first_child) - first;
    const bool fits = (column < columns) & (first > at) & (branches >= 2) &
                      (first + branches <= count) & (tree.missing[at] >= every_branch) &
                      (tree.missing[at] < branches);
    if ((column >= 0) & !fits) return false;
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
  for_each_stop(trees, queries, [&](Index first, Index at, std::span<const NodeId> stops) {
    const TreeView& tree = trees[at];
    const double weight = voting.weights[at];
    std::vector<double> mixed;
    for (Index query = first; const NodeId stop : stops) {
      const double* answer = tree.answer(stop, width);
      if (!tree.nodes[stop].is_leaf()) [[unlikely]] {
        mixed.assign(width, 0);
        spread(tree, queries, query, stop, /*whole=*/false, [&](NodeId leaf, double share) {
          for (Index k = 0; k < width; ++k) mixed[k] += share * tree.answer(leaf, width)[k];
        });
        answer = mixed.data();
      }
      double* sum = &sums[query++ * width];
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
  for_each_stop(trees, queries, [&](Index first, Index at, std::span<const NodeId> stops) {
    for (Index query = first; const NodeId stop : stops) {
      NodeId& reached = leaves[query * std::ssize(trees) + at] = stop;
      if (!trees[at].nodes[stop].is_leaf()) {
        spread(trees[at], queries, query, stop, /*whole=*/true,
               [&](NodeId leaf, double) { reached = leaf; });
      }
      ++query;
    }
  });
  return leaves;
}

Arrivals arrivals(const TreeView& tree, const Queries& queries) {
  Buffer<NodeId> stops(queries.count);
  for_each_stop({&tree, 1}, queries, [&](Index first, Index, std::span<const NodeId> found) {
    std::ranges::copy(found, &stops[first]);
  });
  Arrivals result = {.starts = {0}};
  for (Index query = 0; query < queries.count; ++query) {
    if (query % batch == 0) checkpoint();
    spread(tree, queries, query, stops[query], /*whole=*/false, [&](NodeId leaf, double share) {
      result.leaves.push_back(leaf);
      result.shares.push_back(share);
    });
    result.starts.push_back(std::ssize(result.leaves));
  }
  return result;
}

}  // namespace bosket
