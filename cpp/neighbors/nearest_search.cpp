#include "neighbors/nearest_search.hpp"

#include "kernels/table.hpp"
#include "runtime/tuning.hpp"

namespace bosket {

NearestSearch::NearestSearch(const NeighborIndex& queries, const NeighborIndex& targets)
    : LeafPairs(queries, targets),
      fit_(layout() == Layout::plain ? Embedding::Fit::equal : targets.metric().embedding()->fit()),
      exact_(layout() != Layout::projected && fit_ != Embedding::Fit::loose) {}

void NearestSearch::limit_to_hold(Limits& limits, NodeId leaf, Index k) const {
  const KdTree::Node& node = query_tree()[leaf];
  const bool cheap = &queries_ == &targets_ && can_rank();
  if (!cheap || k >= tuning::leaf_limits || k > std::min(node.size(), kernel::most_ranks))
    return limit_all(limits, infinity);
  ByMember<double> reduced;
  kernels().kth_in_leaf(targets_.metric().embedding()->norm(), query_tree().dimensions(),
                        query_tree().panel(leaf), node.size(), k, reduced.data());
  for (const int query : Members(node.members())) {
    limit(limits, query, fit_ == Embedding::Fit::root ? std::sqrt(reduced[query]) : reduced[query]);
  }
}

Mask NearestSearch::rank(LeafPart queries, LeafPart targets, Limits& limits, Index k,
                         ByMember<kernel::Ranking>& rankings) const {
  ByMember<Mask> near;
  double values[mask_width * mask_width];
  const Mask found = filter(queries, targets, limits, near, values);
  if (!found) return 0;
  kernels().insert_nearest(
      {found, near.data(), values, fit_ == Embedding::Fit::root,
       target_tree().rows(targets.leaf).data(), target_tree()[targets.leaf].begin},
      k, rankings.data());
  for (const int query : Members(found)) limit(limits, query, rankings[query].distances[k - 1]);
  return found;
}

Mask NearestSearch::filter(LeafPart queries, LeafPart targets, const Limits& limits,
                           ByMember<Mask>& near, double* values) const {
  if (!targets.members) return 0;
  count_work();
  queries.members = near_box(queries, targets.leaf, limits.gap.data());
  if (!queries.members) return 0;

  if (layout() == Layout::direct) {
    auto scan = direct_scan(queries, targets);
    scan.bounds = limits.outer.data();
    scan.near = near.data();
    scan.reduced = values;
    return kernels().scan_leaf(scan);
  }

  if (layout() == Layout::projected) {
    const FilterError error = filter_error(queries.leaf, targets.leaf);
    ByMember<float> bounds;
    for (const int query : Members(queries.members)) {
      bounds[query] = static_cast<float>(error.outer(limits.outer[query]));
    }
    float rounded[mask_width * mask_width];
    auto scan = float32_scan(queries, targets);
    scan.bounds = bounds.data();
    scan.near = near.data();
    scan.reduced = rounded;
    const Mask found = kernels().scan_float32(scan);
    const auto [slope, offset] = error.least();
    for (const int query : Members(found)) {
      for (const int target : Members(near[query])) {
        values[query * mask_width + target] = slope * rounded[query * mask_width + target] - offset;
      }
    }
    return found;
  }

  plain_tile(queries, targets, limits.distance.data(), values);
  for (const int query : Members(queries.members)) near[query] = targets.members;
  return queries.members;
}

}  // namespace bosket
