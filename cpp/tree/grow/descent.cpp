#include "tree/grow/descent.hpp"

namespace bosket {
namespace {

constexpr double negligible = 1e-6;  // as in J48

std::vector<Index> sort_by_threshold(std::span<Sample> samples, const RankedColumn& column,
                                     const Ranks& ranks, double threshold,
                                     NodePartition::Scratch& scratch) {
  const auto count_below = [&](std::span<Sample> rows, Rank bound) {
    return partition_rows(rows, ranks, scratch.sorted, [=](Rank rank) { return rank >= bound; });
  };
  const Index known =
      column.has_missing ? count_below(samples, column.missing()) : std::ssize(samples);
  const Rank above = std::ranges::upper_bound(column.values, threshold) - column.values.begin();
  return {0, count_below(samples.first(known), above), known};
}

std::vector<Index> sort_by_branch(std::span<Sample> samples, const RankedColumn& column,
                                  const Ranks& ranks, const GrowingNode& node,
                                  NodePartition::Scratch& scratch) {
  const Index count = std::ssize(samples), branches = std::ssize(node.children);
  const auto branch_of = [&](Rank rank) -> Branch {
    if (rank == column.missing()) return node.missing == every_branch ? branches : node.missing;
    return branch_among(node.steps, column.values[rank]);
  };
  const bool tabulated = 1.0 * count / ranks.count >= tuning::branch_table;
  Branch* of_rank = room_for(scratch.of_rank, tabulated ? ranks.count : 0);
  for (Rank rank = 0; tabulated && rank < ranks.count; ++rank) of_rank[rank] = branch_of(rank);
  Sample *const all = samples.data(), *const sorted = room_for(scratch.sorted, count);
  std::vector<Index> starts = ranks.visit([&](auto rank_of) {
    const auto key_of = [=](Index at) {
      return tabulated ? of_rank[rank_of(all[at].row)] : branch_of(rank_of(all[at].row));
    };
    return counting_sort(count, branches + 1, key_of,
                         [=](Index at, Index position) { sorted[position] = all[at]; });
  });
  parallel_each(count, [=](Index at) { all[at] = sorted[at]; });
  return starts;
}

struct Subtree {
  Descent* descent;
  GrowingNode* node;
  Index depth;
  std::span<Sample> rows;
  Buffer<Sample> storage;
  NodePartition partition;

  Index divide() {
    if (!descent->enter(*node, rows, depth) || node->is_leaf()) return 0;
    partition = NodePartition(descent->table, *node, rows, descent->scratch.local());
    return std::ssize(node->children);
  }
  Index cost(Index branch) const {
    return descent->row_cost *
           (partition.own_rows(branch).size() + partition.shared_rows(branch).size());
  }
  Subtree part(Index branch) const {
    Subtree below{descent, &node->children[branch], depth + 1};
    below.rows = partition.rows_of(branch, below.storage);
    return below;
  }
  bool combine() const { return descent->leave(*node, partition); }
};

}  // namespace

NodePartition::NodePartition(const RankedTable& table, const GrowingNode& node,
                             std::span<Sample> samples, Scratch& scratch)
    : samples_(samples) {
  const RankedColumn& column = table[node.column];
  const Ranks ranks = table.ranks(node.column, statistics_of(samples), scratch.unpacked);
  starts_ = node.steps.empty() ? sort_by_threshold(samples, column, ranks, node.threshold, scratch)
                               : sort_by_branch(samples, column, ranks, node, scratch);
  const Index branches = std::ssize(node.children);
  if (starts_[branches] == std::ssize(samples)) return;
  shares_.assign(branches, 0);
  for (Index branch = 0; branch < branches; ++branch) {
    for (const Sample& sample : own_rows(branch)) shares_[branch] += sample.weight;
  }
  const double known = std::accumulate(shares_.begin(), shares_.end(), 0.0);
  for (double& share : shares_) share = known < negligible ? 1.0 / branches : share / known;
}

Samples NodePartition::shared_rows(Index branch) const {
  return shares_.empty() || shares_[branch] <= negligible
             ? Samples()
             : samples_.subspan(starts_[shares_.size()]);
}

std::span<Sample> NodePartition::rows_of(Index branch, Buffer<Sample>& storage) const {
  const Samples shared = shared_rows(branch);
  if (shared.empty()) return own_rows(branch);
  storage.resize(own_rows(branch).size() + shared.size());
  auto next = std::ranges::copy(own_rows(branch), storage.begin()).out;
  for (const auto& [row, label, weight] : shared) *next++ = {row, label, weight * shares_[branch]};
  return storage;
}

void Descent::from(GrowingNode& top, std::span<Sample> samples) {
  divide_and_conquer(Subtree{this, &top, 0, samples});
}

void grow_downwards(const RankedTable& table, GrowingNode& root, std::span<Sample> samples,
                    const std::function<void(GrowingNode&, Samples, Index)>& expand,
                    const std::function<void(GrowingNode&)>& finish) {
  const Index count = std::ssize(samples);
  Stage stage("growing", count);
  std::atomic<Index> nodes = 0;
  const auto enter = [&](GrowingNode& node, Samples rows, Index depth) {
    expand(node, rows, depth);
    if (node.is_leaf() && !rows.empty())
      stage.advance(std::llround(node.weight / root.weight * count));
    if (!node.is_leaf()) Overgrowth::check(nodes += std::ssize(node.children), count);
    return true;
  };
  const auto leave = [&](GrowingNode& node, const NodePartition&) {
    finish(node);
    return false;
  };
  Descent{table, 4 * table.size(), enter, leave}.from(root, samples);
}

}  // namespace bosket
