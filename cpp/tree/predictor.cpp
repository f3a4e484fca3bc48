#include "tree/predictor.hpp"

#include <array>

#include "base/parallel.hpp"

namespace bosket {
namespace {

constexpr Index batch = 256;

// Takes a batch of queries down one tree, a level at a time. Their loads overlap, and nothing
// branches on a comparison. Each stops in a leaf, or where it would take every branch.
template <class ValueOf>
void walk(const TreeView& tree, const Queries& queries, Index first, Index count, ValueOf value_of,
          NodeId* stops) {
  struct Walker {
    RowId row;
    NodeId node;
  };
  std::array<Walker, batch> walkers;
  std::array<std::uint16_t, batch> places;
  const Node* nodes = tree.nodes.data();
  for (Index i = 0; i < count; ++i) {
    walkers[i] = {queries.row(first + i), stops[i] = 0};
    places[i] = static_cast<std::uint16_t>(i);
  }
  for (Index active = nodes[0].is_leaf() ? 0 : count; active > 0;) {
    Index kept = 0;
    for (Index i = 0; i < active; ++i) {
      const auto [row, node] = walkers[i];
      const Branch branch = tree.branch(node, value_of(row, nodes[node].column));
      if (branch == every_branch) [[unlikely]] {
        continue;
      }
      const NodeId child = stops[places[i]] = nodes[node].first_child + branch;
      walkers[kept] = {row, child};
      places[kept] = places[i];
      kept += !nodes[child].is_leaf();
    }
    active = kept;
  }
}

void walk(const TreeView& tree, const Queries& queries, Index first, Index count, NodeId* stops) {
  queries.visit([&](auto value_of) { walk(tree, queries, first, count, value_of, stops); });
}

// Calls visit(first, tree, stops) for batches of queries, each batch in the order of the trees. A
// task takes many queries through a tree while that is in the cache.
template <class Visit>
void for_each_stop(std::span<const TreeView> trees, const Queries& queries, const Visit& visit) {
  const Index fair_share = divide_up(queries.count, thread_count());
  const Index rounds = divide_up(fair_share, 16 * 1024);
  const Index block = std::max(divide_up(fair_share, std::max<Index>(rounds, 1)),
                               std::max<Index>(4096 / std::ssize(trees), 1));
  Stage stage("predicting", divide_up(queries.count, block) * std::ssize(trees));
  parallel_blocks(queries.count, block, [&](Index begin, Index end) {
    std::array<NodeId, batch> stops;
    for (Index tree = 0; tree < std::ssize(trees); ++tree) {
      for (Index first = begin; first < end; first += batch) {
        const Index count = std::min(batch, end - first);
        if (count == batch) checkpoint();
        walk(trees[tree], queries, first, count, stops.data());
        visit(first, tree, std::span<const NodeId>(stops.data(), count));
      }
      stage.advance();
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
    const auto weights = tree.weights.subspan(first, tree.branches(node));
    if (branch == every_branch && whole) {
      branch = first_largest(weights.data(), std::ssize(weights), 1e-12 * tree.weights[node]);
    }
    if (branch != every_branch) {
      parts.push_back({first + branch, share});
      continue;
    }
    for (Branch each = tree.branches(node) - 1; each >= 0; --each) {
      if (weights[each] == 0) continue;
      parts.push_back({first + each, share * (weights[each] / tree.weights[node])});
    }
  }
}

}  // namespace

bool is_sound(const TreeView& tree, Index columns) {
  const Index count = std::ssize(tree.nodes), steps = std::ssize(tree.steps);
  if (count == 0 || tree.missing.size() != count || tree.weights.size() != count) return false;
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
      const double* answer = &tree.values[stop * width];
      if (!tree.nodes[stop].is_leaf()) [[unlikely]] {
        mixed.assign(width, 0);
        spread(tree, queries, query, stop, /*whole=*/false, [&](NodeId leaf, double share) {
          for (Index k = 0; k < width; ++k) mixed[k] += share * tree.values[leaf * width + k];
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
