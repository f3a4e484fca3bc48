#include "neighbors/nearest.hpp"

#include <optional>

#include "runtime/tuning.hpp"

namespace bosket {
namespace {

// The k nearest so far, the farthest first: sorted if few, and otherwise a heap.
class Shortlist {
 public:
  Shortlist(std::span<Neighbor> slots, bool sorted) : slots_(slots), sorted_(sorted) {}

  // Anything within the limit displaces these.
  void clear(double limit) { std::ranges::fill(slots_, Neighbor{limit, INT32_MAX, 0}); }
  const Neighbor& farthest() const { return slots_[0]; }

  void replace_farthest(Neighbor neighbor) {
    const Index size = std::ssize(slots_);
    Index at = 0;
    if (sorted_) {
      for (; at + 1 < size && neighbor < slots_[at + 1]; ++at) slots_[at] = slots_[at + 1];
    } else {
      for (Index child; (child = 2 * at + 1) < size; at = child) {
        child += child + 1 < size && slots_[child] < slots_[child + 1];
        if (slots_[child] < neighbor) break;
        slots_[at] = slots_[child];
      }
    }
    slots_[at] = neighbor;
  }

  std::span<const Neighbor> nearest_first() {
    if (sorted_) {
      std::ranges::reverse(slots_);
    } else {
      std::sort(slots_.begin(), slots_.end());
    }
    return slots_;
  }

 private:
  std::span<Neighbor> slots_;
  bool sorted_;
};

// The two ways to keep the nearest of a leaf's queries. `take` scans a pair of leaves, lowers the
// limits, and returns the queries whose lists may have changed.

class Shortlists {
 public:
  Shortlists(const NearestSearch& search, Index k, Neighbor* slots)
      : search_(search), k_(k), slots_(slots), sorted_(k < tuning::neighbor_heap) {}

  Shortlist operator[](int query) const {
    return {{slots_ + query * k_, std::size_t(k_)}, sorted_};
  }
  void clear(int query, double limit) { (*this)[query].clear(limit); }
  RowId farthest_row(int query) const { return (*this)[query].farthest().row; }

  Mask take(LeafPart from, LeafPart to, NearestSearch::Limits& limits) {
    if (!sorted_) checkpoint();
    const RowIds order = search_.target_tree().order();
    const auto offer = [&](int query, RowId position, double distance) {
      const Neighbor neighbor{distance, order[position], position};
      Shortlist list = (*this)[query];
      if (!(neighbor < list.farthest())) return;
      list.replace_farthest(neighbor);
      search_.limit(limits, query, list.farthest().distance);
    };
    // Of the next pairs, about k in `seen` will enter a list.
    const Index seen = std::exchange(seen_, seen_ + search_.target_tree()[to.leaf].size());
    return k_ > 1 && seen / (k_ - 1.0) < tuning::whole_tiles
               ? search_.scan_all(from, to, limits, offer)
               : search_.scan(from, to, limits, NearestSearch::any_pair, offer);
  }

  std::span<const Neighbor> nearest_first(int query) {
    if (!sorted_) checkpoint();
    return (*this)[query].nearest_first();
  }

 private:
  const NearestSearch& search_;
  Index k_;
  Neighbor* slots_;
  bool sorted_;
  Index seen_ = 0;
};

// For as few as fit in vector registers.
class Rankings {
 public:
  Rankings(const NearestSearch& search, Index k) : search_(search), k_(k) {}

  void clear(int query, double limit) {
    std::ranges::fill(rankings_[query].distances, limit);
    std::ranges::fill(rankings_[query].keys, kernel::Ranking::key_of(INT32_MAX, 0));
  }
  RowId farthest_row(int query) const { return rankings_[query].row(k_ - 1); }

  Mask take(LeafPart from, LeafPart to, NearestSearch::Limits& limits) {
    return search_.rank(from, to, limits, k_, rankings_);
  }

  std::span<const Neighbor> nearest_first(int query) {
    const kernel::Ranking& own = rankings_[query];
    for (Index at = 0; at < k_; ++at)
      list_[at] = {own.distances[at], own.row(at), own.position(at)};
    return {list_, list_ + k_};
  }

 private:
  const NearestSearch& search_;
  Index k_;
  ByMember<kernel::Ranking> rankings_;
  Neighbor list_[kernel::most_ranks];
};

template <class Lists>
void search_leaf(const NearestSearch& search, NodeId leaf, Index k, RowIds lowest_rows, Lists lists,
                 const NearestNeighbors::Use& use) {
  const KdTree::Node& own = search.query_tree()[leaf];
  const KdTree& targets = search.target_tree();
  NearestSearch::Limits limits;
  search.limit_to_hold(limits, leaf, k);
  for (const int query : Members(own.members())) lists.clear(query, limits.distance[query]);

  // Queries with k copies can gain only a copy of a lower row. Without this, a pile of duplicates
  // would take quadratic time.
  Mask surrounded = 0;
  double widest = infinity;
  search.walk(leaf, widest, [&](NodeId node, double) {
    Mask open = own.members();
    for (const int query : Members(surrounded)) {
      open ^= Mask{lists.farthest_row(query) <= lowest_rows[node]} << query;
    }
    if (!open) return Action::skip;
    if (!targets[node].is_leaf()) return Action::descend;
    if (const Mask changed = lists.take({leaf, open}, {node, targets[node].members()}, limits)) {
      for (const int query : Members(changed))
        surrounded |= Mask{limits.distance[query] == 0} << query;
      widest = limits.widest_gap(own.members());
    }
    return Action::skip;
  });
  for (const int query : Members(own.members())) use(own.begin + query, lists.nearest_first(query));
}

std::span<const Neighbor> look_up(const InvertedSearch& search, RowId query, Shortlist list) {
  PairLimit limit{infinity};
  list.clear(infinity);
  search.for_each(query, limit, search.any_target, [&](RowId target, double distance) {
    list.replace_farthest({distance, target, target});
    limit = {list.farthest().distance, list.farthest().row};
  });
  return list.nearest_first();
}

}  // namespace

NearestNeighbors::NearestNeighbors(const Metric& targets)
    : index_(targets),
      lowest_rows_(index_.tree().summarize(
          [&](NodeId leaf) { return std::ranges::min(index_.tree().rows(leaf)); },
          [](RowId a, RowId b) { return std::min(a, b); })) {}

void NearestNeighbors::for_each(const NeighborIndex& queries, Index k, const Use& use) const {
  const NearestSearch search(queries, index_);
  budget_threads(mask_width * k * sizeof(Neighbor));
  PerThread<Buffer<Neighbor>> scratch;
  const bool ranked = search.can_rank() && k <= kernel::most_ranks && k < tuning::ranked_neighbors;
  queries.tree().for_each_leaf(
      [&](NodeId leaf) {
        if (ranked) return search_leaf(search, leaf, k, lowest_rows_, Rankings(search, k), use);
        const KdTree::Node& own = queries.tree()[leaf];
        const Shortlists lists(search, k, room_for(scratch.local(), own.size() * k));
        if (!search.inverted()) return search_leaf(search, leaf, k, lowest_rows_, lists, use);
        for (RowId query = own.begin; query < own.end; ++query)
          use(query, look_up(*search.inverted(), query, lists[0]));
      },
      "nearest neighbours");
}

Neighbors NearestNeighbors::find(const Metric& queries, Index k) const {
  std::optional<NeighborIndex> separate;
  const NeighborIndex& index =
      &queries == &index_.metric() ? index_ : separate.emplace(queries, index_);
  Neighbors found{Buffer<RowId>(queries.size() * k), Buffer<double>(queries.size() * k)};
  for_each(index, k, [&](RowId position, std::span<const Neighbor> neighbors) {
    for (Index at = index.tree().order()[position] * k; const Neighbor& neighbor : neighbors) {
      found.rows[at] = neighbor.row;
      found.distances[at++] = neighbor.distance;
    }
  });
  return found;
}

}  // namespace bosket
