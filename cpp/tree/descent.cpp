#include "tree/descent.hpp"

#include "tree/parting.hpp"

namespace bosket {
namespace {

constexpr double negligible = 1e-6;  // as in J48

// A small subtree that waits for a thread.
struct Cutting {
  NodeId leaf;
  Sapling sapling;
  Buffer<Sample> rows;
  Index depth;
};

}  // namespace

Fork::Fork(const RankedTable& table, const Sapling& sapling, NodeId node, std::span<Sample> samples,
           Scratch& scratch)
    : samples_(samples) {
  const Sapling::Bud& bud = sapling[node];
  const RankedColumn& column = table[bud.column];
  const Ranks ranks = table.ranks(bud.column, terms_of(samples), scratch.unpacked);
  if (bud.steps == 0) {
    sort_by_threshold(column, ranks, bud.threshold, scratch);
  } else {
    sort_by_branch(column, ranks, bud, sapling.steps(node), scratch);
  }

  if (starts_[bud.branches] == std::ssize(samples)) return;
  shares_.assign(bud.branches, 0);
  for (Branch branch = 0; branch < bud.branches; ++branch) {
    for (const Sample& sample : own_rows(branch)) shares_[branch] += sample.weight;
  }
  const double known = std::accumulate(shares_.begin(), shares_.end(), 0.0);
  for (double& share : shares_) share = known < negligible ? 1.0 / bud.branches : share / known;
}

void Fork::sort_by_threshold(const RankedColumn& column, const Ranks& ranks, double threshold,
                             Scratch& scratch) {
  const auto count_below = [&](std::span<Sample> rows, Rank bound) {
    return part_rows(rows, ranks, scratch.sorted, [=](Rank rank) { return rank >= bound; });
  };
  const Index known =
      column.has_missing ? count_below(samples_, column.missing()) : std::ssize(samples_);
  const Rank above = std::ranges::upper_bound(column.values, threshold) - column.values.begin();
  starts_ = {0, count_below(samples_.first(known), above), known};
}

void Fork::sort_by_branch(const RankedColumn& column, const Ranks& ranks, const Sapling::Bud& bud,
                          std::span<const Step> steps, Scratch& scratch) {
  const Index count = std::ssize(samples_);
  const auto branch_of = [&](Rank rank) -> Branch {
    if (rank == column.missing()) return bud.missing == every_branch ? bud.branches : bud.missing;
    return branch_among(steps, column.values[rank]);
  };
  const bool tabulated = ranks.count < count;
  Branch* of_rank = room_for(scratch.of_rank, tabulated ? ranks.count : 0);
  for (Rank rank = 0; tabulated && rank < ranks.count; ++rank) of_rank[rank] = branch_of(rank);

  Branch* of_sample = room_for(scratch.of_sample, count);
  starts_.assign(bud.branches + 3, 0);
  ranks.visit([&](auto rank_of) {
    for (Index i = 0; i < count; ++i) {
      const Rank rank = rank_of(samples_[i].row);
      of_sample[i] = tabulated ? of_rank[rank] : branch_of(rank);
      ++starts_[of_sample[i] + 2];
    }
  });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  Sample* sorted = room_for(scratch.sorted, count);
  for (Index i = 0; i < count; ++i) sorted[starts_[of_sample[i] + 1]++] = samples_[i];
  std::copy_n(sorted, count, samples_.begin());
}

std::span<Sample> Fork::rows_of(Branch branch) {
  const auto own = own_rows(branch);
  if (shares_.empty() || shares_[branch] <= negligible) return own;
  const auto shared = samples_.subspan(starts_[shares_.size()]);
  with_shared_.resize(own.size() + shared.size());
  auto next = std::ranges::copy(own, with_shared_.begin()).out;
  for (const auto& [row, slot, weight] : shared) *next++ = {row, slot, weight * shares_[branch]};
  return with_shared_;
}

// Threads share the columns of a large node, and take a small subtree each. Which are small depends
// on the rows alone, since their order is left to show in the rounding of later sums.
void grow_downwards(const RankedTable& table, Sapling& sapling, std::span<Sample> samples,
                    const Develop& develop) {
  const Index count = std::ssize(samples);
  Stage stage("growing", count);
  std::atomic<Index> nodes = 0;
  const auto develop_counting = [&](Sapling& own, NodeId node, Samples rows, Index depth) {
    develop(own, node, rows, depth);
    const Branch branches = own[node].branches;
    if (branches > 0 && (nodes += branches) >= 1'000'000 + 50 * count) throw Overgrowth();
  };
  const auto stay = [](NodeId, const Fork&) { return false; };
  double settled = 0;  // the weight in leaves, in rows of average weight
  const auto settle = [&](NodeId node) {
    settled += sapling.weight(node) / sapling.weight(0) * count;
    stage.advance(static_cast<Index>(settled) - stage.progress().done);
  };

  std::vector<Cutting> cuttings;
  Index rows_waiting = 0;
  const auto grow_cuttings = [&] {
    PerThread<Fork::Scratch> scratch;
    parallel_for(std::ssize(cuttings), [&](Index at) {
      Cutting& cutting = cuttings[at];
      const auto enter = [&](NodeId node, Samples rows, Index depth) {
        develop_counting(cutting.sapling, node, rows, cutting.depth + depth);
        return true;
      };
      descend(table, cutting.sapling, 0, cutting.rows, scratch.local(), enter, stay);
    });
    for (const Cutting& cutting : std::exchange(cuttings, {})) {
      sapling.graft(cutting.leaf, cutting.sapling);
      settle(cutting.leaf);
    }
    rows_waiting = 0;
  };

  const auto enter = [&](NodeId node, Samples rows, Index depth) {
    if (std::ssize(rows) >= 32 && std::ssize(rows) <= count / 64) {
      cuttings.push_back({node, sapling.cutting(node), {rows.begin(), rows.end()}, depth});
      if ((rows_waiting += std::ssize(rows)) > count / 2) grow_cuttings();
      return false;
    }
    develop_counting(sapling, node, rows, depth);
    if (sapling.is_leaf(node)) settle(node);
    return true;
  };
  Fork::Scratch scratch;
  descend(table, sapling, 0, samples, scratch, enter, stay);
  grow_cuttings();
}

}  // namespace bosket
