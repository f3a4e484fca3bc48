#include "neighbors/nearest_search.hpp"

#include "kernels/table.hpp"

namespace bosket {

NearestSearch::NearestSearch(const NeighborIndex& queries, const NeighborIndex& targets)
    : LeafPairs(queries, targets),
      fit_(layout() == Layout::plain ? Embedding::Fit::equal : targets.metric().embedding()->fit()),
      settled_(layout() != Layout::sketched && fit_ != Embedding::Fit::loose) {}

Mask NearestSearch::screen(LeafPart queries, LeafPart targets, const Limits& limits,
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

  if (layout() == Layout::sketched) {
    const SketchError error = sketch_error(queries.leaf, targets.leaf);
    ByMember<float> bounds;
    for (const int query : Members(queries.members)) {
      bounds[query] = static_cast<float>(error.outer(limits.outer[query]));
    }
    float sketched[mask_width * mask_width];
    auto scan = sketch_scan(queries, targets);
    scan.bounds = bounds.data();
    scan.near = near.data();
    scan.reduced = sketched;
    const Mask found = kernels().scan_sketch(scan);
    for (const int query : Members(found)) {
      for (const int target : Members(near[query])) {
        values[query * mask_width + target] = error.least(sketched[query * mask_width + target]);
      }
    }
    return found;
  }

  plain_tile(queries, targets, limits.distance.data(), values);
  for (const int query : Members(queries.members)) near[query] = targets.members;
  return queries.members;
}

}  // namespace bosket
