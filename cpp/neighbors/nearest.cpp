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
  const KdTree& targets = index_.tree();
  budget_threads(mask_width * k * sizeof(Neighbor));
  PerThread<Buffer<Neighbor>> scratch;
  const bool sorted = k < tuning::neighbor_heap;
  queries.tree().for_each_leaf(
      [&](NodeId leaf) {
        const KdTree::Node& own = queries.tree()[leaf];
        Buffer<Neighbor>& slots = scratch.local();
        slots.resize(own.size() * k);
        const auto shortlist = [&](int query) {
          return Shortlist({&slots[query * k], std::size_t(k)}, sorted);
        };
        if (search.inverted()) {
          for (RowId query = own.begin; query < own.end; ++query)
            use(query, look_up(*search.inverted(), query, shortlist(0)));
          return;
        }
        NearestSearch::Limits limits;
        search.limit_to_hold(limits, leaf, k);
        for (const int query : Members(own.members()))
          shortlist(query).clear(limits.distance[query]);

        // Queries with k copies can gain only a copy of a lower row. Without this, a pile of
        // duplicates would take quadratic time.
        Mask surrounded = 0;
        double widest = infinity;
        Index seen = 0;
        search.walk(leaf, widest, [&](NodeId node, double) {
          Mask open = own.members();
          for (const int query : Members(surrounded)) {
            open ^= Mask{shortlist(query).farthest().row <= lowest_rows_[node]} << query;
          }
          if (!open) return Action::skip;
          if (!targets[node].is_leaf()) return Action::descend;
          if (!sorted) checkpoint();
          const auto offer = [&](int query, RowId position, double distance) {
            const Neighbor neighbor{distance, targets.order()[position], position};
            if (!(neighbor < shortlist(query).farthest())) return;
            shortlist(query).replace_farthest(neighbor);
            search.limit(limits, query, shortlist(query).farthest().distance);
            surrounded |= Mask{limits.distance[query] == 0} << query;
          };
          // Of the next pairs, about k in `seen` will enter a list.
          const LeafPart from = {leaf, open}, to = {node, targets[node].members()};
          const bool greedy =
              k > 1 &&
              std::exchange(seen, seen + targets[node].size()) / (k - 1.0) < tuning::whole_tiles;
          if (greedy ? search.scan_all(from, to, limits, offer)
                     : search.scan(from, to, limits, NearestSearch::any_pair, offer)) {
            widest = limits.widest_gap(own.members());
          }
          return Action::skip;
        });

        for (const int query : Members(own.members())) {
          if (!sorted) checkpoint();
          use(own.begin + query, shortlist(query).nearest_first());
        }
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
