#include "tree/predict/walk.hpp"

#include <array>

#include "base/mask.hpp"
#include "kernels/table.hpp"
#include "runtime/parallel.hpp"
#include "runtime/tuning.hpp"

namespace bosket {
namespace {

constexpr Index batch = 256;

// Takes `count` queries down each of some trees, a level at a time, at most a batch in all. Their
// loads overlap, and nothing branches on a comparison. `reached` is trees by queries.
// Returns whether all are in leaves.
template <class ValueOf>
[[gnu::noinline]] bool walk(std::span<const TreeView> trees, const Queries& queries, Index first,
                            Index count, ValueOf value_of, NodeId* reached) {
  struct Walker {
    NodeId node;
    std::int32_t position;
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
  bool all_in_leaves = true;
  while (active > 0) {
    Walker* kept = walkers.data();
    for (const auto [at, position] : std::span(walkers.data(), active)) {
      const auto [nodes, row] = starts[position];
      const Node& node = nodes[reached[position] = at];
      const std::int32_t in_leaf = node.column >> 31;  // all ones or none
      const double value =
          value_of(row & ~Index{in_leaf}, node.column & ~in_leaf);  // a leaf reads a cached one
      Index goes_on = in_leaf + 1;
      Branch branch = value > node.threshold;
      if (std::isunordered(value, node.threshold) + goes_on == 2) [[unlikely]] {
        branch = trees[position / count].branch(at, value);
        goes_on = branch != every_branch;
        all_in_leaves &= goes_on;
      }
      const NodeId child = node.first_child + branch;
      __builtin_prefetch(nodes + child);
      *kept = {child, position};
      kept += goes_on;
    }
    active = static_cast<std::int32_t>(kept - walkers.data());
  }
  return all_in_leaves;
}

// Sparse rows mostly take the branch of zero, so a word's worth of them go down a tree as one set.
// At each node, only those that may have a value in its column are looked at.
class SparseBatch {
 public:
  static constexpr Index size = mask_width;

  void load(const Queries& queries, Index first, Index count) {
    rows_ = &std::get<SparseRows>(queries.table);
    count_ = count;
    having_.assign(slots, 0);
    for (Index at = 0; at < count; ++at) {
      numbers_[at] = queries.row(first + at);
      for (Index cell = rows_->starts[numbers_[at]]; cell < rows_->starts[numbers_[at] + 1]; ++cell)
        having_[rows_->indices[cell] % slots] |= bit(at);
    }
  }

  // Returns whether all are in leaves.
  bool walk(const TreeView& tree, NodeId* reached) const {
    struct Group {
      NodeId node;
      Mask rows;
    };
    std::array<Group, size> waiting = {{{0, first_bits(count_)}}};
    bool all_in_leaves = true;
    for (Index groups = 1; groups > 0;) {
      auto [node, rows] = waiting[--groups];
      while (rows && !tree.nodes[node].is_leaf()) {
        const auto [_, column, first_child] = tree.nodes[node];
        const Branch of_zero = tree.branch(node, 0);
        Group others = {};
        for (const int at : Members(rows & having_[column % slots])) {
          const Branch branch = tree.branch(node, stored_value(*rows_, numbers_[at], column));
          if (branch == of_zero) continue;
          rows ^= bit(at);
          if (branch == every_branch) {
            reached[at] = node, all_in_leaves = false;
            continue;
          }
          if (others.rows && others.node != first_child + branch)
            waiting[groups++] = std::exchange(others, {});
          others = {first_child + branch, others.rows | bit(at)};
        }
        if (others.rows) waiting[groups++] = others;
        node = first_child + of_zero;
      }
      for (const int at : Members(rows)) reached[at] = node;
    }
    return all_in_leaves;
  }

 private:
  static constexpr std::uint32_t slots = 4096;

  const SparseRows* rows_ = nullptr;
  Index count_ = 0;
  std::array<RowId, size> numbers_;
  std::vector<Mask> having_;  // by a hash of the column: the rows that may have a value there
};

// The largest Value that is at most `threshold`: the same values lie above both.
template <class Value>
Value rounded_down(double threshold) {
  if constexpr (std::is_same_v<Value, double>) return threshold;
  const auto nearest = static_cast<float>(threshold);
  const auto bits = std::bit_cast<std::int32_t>(nearest);
  return std::bit_cast<float>(bits - (nearest > threshold) * (bits >> 31 | 1));
}

// A copy of a tree for rows that lack no value, with thresholds only, laid out so that a step is
// six instructions. A leaf is its own child, so a row can take several steps without a test.
template <class Value>
class CompiledTree {
 public:
  void lay_out(const TreeView& tree) {
    nodes_.resize(tree.nodes.size());
    thresholds_.resize(tree.nodes.size());
    for (NodeId at = 0; const Node& node : tree.nodes) {
      const std::int32_t inner = ~node.column >> 31;  // all ones or none
      // No value lies above a leaf's threshold, which is NaN.
      thresholds_[at] = rounded_down<Value>(node.threshold);
      nodes_[at] = {std::uint32_t(node.column & inner),
                    std::uint32_t(at + ((node.first_child - at) & inner))};
      ++at;
    }
    // From the last node back, as a search ends in copies of the children.
    for (auto at = tree.steps.empty() ? 0 : tree.nodes.size(); at-- > 0;) {
      const Node& node = tree.nodes[at];
      if (node.is_leaf() || !std::isnan(node.threshold)) continue;
      const auto begin = tree.step_starts[at], end = tree.step_starts[at + 1];
      lay_out_search(at, node, tree.steps.subspan(begin, end - begin));
    }
    stride_ = std::min<int>(std::bit_width(nodes_.size() / 2), longest_stride);
  }

  [[gnu::noinline]] void descend(const Value* table, Index columns, const Queries& queries,
                                 Index first, Index count, NodeId* reached) const {
    std::array<Cursor, batch + unroll> cursors;
    for (std::uint32_t position = 0; position < count; ++position) {
      cursors[position] = {table + queries.row(first + position) * columns, 0, position};
    }
    for (Index active = count; active > 0;) {
      std::fill_n(&cursors[active], unroll, cursors[0]);
      for (Index at = 0; at < active; at += unroll) stride(&cursors[at]);
      Index kept = 0;
      for (const Cursor cursor : std::span(cursors.data(), active)) {
        reached[cursor.position] = cursor.node;
        cursors[kept] = cursor;
        kept += nodes_[cursor.node].first_child != cursor.node;
      }
      active = kept;
    }
  }

 private:
  static constexpr int unroll = 12, longest_stride = 6;

  struct FlatNode {
    std::uint32_t column;
    std::uint32_t first_child;
  };

  struct Cursor {
    const Value* row;
    std::uint32_t node;
    std::uint32_t position;
  };

  // A test with steps becomes a binary search among their limits, in added nodes.
  void lay_out_search(std::size_t at, const Node& test, std::span<const Step> steps) {
    if (steps.size() == 1) {
      nodes_[at] = nodes_[test.first_child + steps[0].branch];
      thresholds_[at] = thresholds_[test.first_child + steps[0].branch];
      return;
    }
    const std::size_t half = steps.size() / 2, below = nodes_.size();
    nodes_.resize(below + 2), thresholds_.resize(below + 2);
    nodes_[at] = {std::uint32_t(test.column), std::uint32_t(below)};
    thresholds_[at] = rounded_down<Value>(steps[half - 1].limit);
    lay_out_search(below, test, steps.first(half));
    lay_out_search(below + 1, test, steps.subspan(half));
  }

  // The cursors' nodes stay in registers, and their loads overlap.
  void stride(Cursor* cursors) const {
    const FlatNode* flat = nodes_.data();
    const Value* thresholds = thresholds_.data();
    std::size_t nodes[unroll];
    for (int i = 0; i < unroll; ++i) nodes[i] = cursors[i].node;
    for (int step = 0; step < stride_; ++step) {
#pragma GCC unroll 12
      for (int i = 0; i < unroll; ++i) {
        const FlatNode& node = flat[nodes[i]];
        nodes[i] =
            std::size_t{node.first_child} + (cursors[i].row[node.column] > thresholds[nodes[i]]);
      }
    }
    for (int i = 0; i < unroll; ++i) cursors[i].node = static_cast<std::uint32_t>(nodes[i]);
  }

  Buffer<FlatNode> nodes_;
  Buffer<Value> thresholds_;  // apart, so that a node's number is a scaled index into both
  int stride_ = 0;
};

// Whether laying the trees out, and looking through the rows for NaN, is repaid and allowed.
bool may_compile(std::span<const TreeView> trees, const Queries& queries, Index begin, Index end) {
  const auto* dense = std::get_if<DenseRows>(&queries.table);
  const auto suits = [&](const TreeView& tree) {
    // Steps count for less than the nodes that they add, as searching them in place is slow.
    const double size = std::ssize(tree.nodes) + std::ssize(tree.steps) / 4.0;
    return size / (end - begin) < tuning::compiled_nodes;
  };
  if (!dense || end - begin < tuning::compiled_rows || !std::ranges::all_of(trees, suits))
    return false;
  Index steps = 0;
  for (const TreeView& tree : trees) steps += std::bit_width(tree.nodes.size());
  if (1.0 * dense->columns / steps >= tuning::compiled_columns) return false;
  const Index run = queries.chosen ? 1 : end - begin;
  for (Index query = begin; query < end; query += run) {
    const Index from = queries.row(query) * dense->columns, to = from + run * dense->columns;
    if (std::isnan(kernels().largest_magnitude(dense->values, from, to))) return false;
  }
  return true;
}

}  // namespace

// A task takes as many queries through a tree as stay in the cache with it.
void for_each_batch(std::span<const TreeView> trees, const Queries& queries,
                    const std::function<void(const LeafIndices&)>& visit) {
  const Index members = std::ssize(trees), fair_share = divide_up(queries.count, thread_count());
  const Index cached = std::clamp<Index>((1 << 19) / queries.values_in_a_row(), batch, 1 << 16);
  const Index block = std::max(divide_up(fair_share, fair_share / cached + 1), 4096 / members + 1);
  Stage stage("predicting", divide_up(queries.count, block) * members);

  const auto walk_compiled = [&]<class Value>(const Value* table, Index begin, Index end) {
    std::array<NodeId, batch> reached;
    CompiledTree<Value> compiled;
    for (Index tree = 0; tree < members; ++tree, stage.advance()) {
      compiled.lay_out(trees[tree]);
      for (Index first = begin; first < end; first += batch) {
        const Index count = std::min(batch, end - first);
        checkpoint();
        compiled.descend(table, queries.values_in_a_row(), queries, first, count, reached.data());
        visit({tree, first, std::span(reached).first(count), /*all_in_leaves=*/true});
      }
    }
  };
  const auto walk_down = [&](Index begin, Index end) {
    std::array<NodeId, batch> reached;
    const Index together = std::max<Index>(batch / (end - begin), 1);
    for (Index tree = 0; tree < members; tree += together) {
      const auto some = trees.subspan(tree, std::min(together, members - tree));
      for (Index first = begin; first < end; first += batch) {
        const Index count = std::min(batch, end - first);
        checkpoint();
        bool all_in_leaves = false;
        queries.visit([&](auto value_of) {
          all_in_leaves = walk(some, queries, first, count, value_of, reached.data());
        });
        for (Index at = 0; at < std::ssize(some); ++at) {
          visit({tree + at, first, std::span(reached).subspan(at * count, count), all_in_leaves});
        }
      }
      stage.advance(std::ssize(some));
    }
  };
  const auto walk_sparse = [&](Index begin, Index end) {
    std::array<NodeId, SparseBatch::size> reached;
    SparseBatch rows;
    for (Index first = begin; first < end; first += SparseBatch::size) {
      const Index count = std::min(SparseBatch::size, end - first);
      checkpoint();
      rows.load(queries, first, count);
      for (Index tree = 0; tree < members; ++tree) {
        const bool all_in_leaves = rows.walk(trees[tree], reached.data());
        visit({tree, first, std::span(reached).first(count), all_in_leaves});
      }
    }
    stage.advance(members);
  };
  parallel_blocks(queries.count, block, [&](Index begin, Index end) {
    if (std::holds_alternative<SparseRows>(queries.table)) return walk_sparse(begin, end);
    if (!may_compile(trees, queries, begin, end)) return walk_down(begin, end);
    std::get<DenseRows>(queries.table).values.visit([&](const auto* table) {
      walk_compiled(table, begin, end);
    });
  });
}

}  // namespace bosket
