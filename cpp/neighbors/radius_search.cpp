#include "neighbors/radius_search.hpp"

#include "kernels/table.hpp"

namespace bosket {

RadiusSearch::RadiusSearch(const NeighborIndex& queries, const NeighborIndex& targets,
                           double radius)
    : LeafPairs(queries, targets), radius_bounds_(reduced_bounds(radius)) {
  radii_.fill(radius);
  gap_bounds_.fill(gap_bound(radius_bounds_.outer));
}

// Filters by an inner and an outer bound, and refines the candidates in between.
template <class T, class Kernel>
Mask RadiusSearch::filter(kernel::LeafScan<T> scan, Kernel kernel, LeafPart queries,
                          LeafPart targets) const {
  ByMember<Mask> sure;
  scan.sure = sure.data();
  Mask found = kernel(scan);
  const RowId first_query = query_tree()[queries.leaf].begin;
  const RowId first_target = target_tree()[targets.leaf].begin;
  for (const int query : Members(found)) {
    for (const int target : Members(scan.near[query] & ~sure[query])) {
      if (distance(first_query + query, first_target + target) <= radii_[0]) continue;
      if (!(scan.near[query] ^= bit(target))) found ^= bit(query);
    }
  }
  return found;
}

Mask RadiusSearch::meet(LeafPart queries, LeafPart targets, ByMember<Mask>& neighbors) const {
  if (!targets.members) return 0;
  count_work();
  queries.members = near_box(queries, targets.leaf, gap_bounds_.data());
  if (!queries.members) return 0;

  if (layout() == Layout::direct) {
    auto scan = direct_scan(queries, targets);
    scan.bounds = gap_bounds_.data();
    scan.near = neighbors.data();
    if (radius_bounds_.inner == radius_bounds_.outer) return kernels().scan_leaf(scan);
    scan.inner = radius_bounds_.inner;
    return filter(scan, kernels().scan_leaf, queries, targets);
  }

  if (layout() == Layout::projected) {
    const FilterError error = filter_error(queries.leaf, targets.leaf);
    ByMember<float> bounds;
    bounds.fill(static_cast<float>(error.outer(radius_bounds_.outer)));
    auto scan = float32_scan(queries, targets);
    scan.bounds = bounds.data();
    scan.near = neighbors.data();
    scan.inner = static_cast<float>(error.inner(radius_bounds_.inner));
    return filter(scan, kernels().scan_float32, queries, targets);
  }

  double distances[mask_width * mask_width];
  plain_tile(queries, targets, radii_.data(), distances);
  Mask found = 0;
  for (const int query : Members(queries.members)) {
    neighbors[query] = 0;
    for (const int target : Members(targets.members)) {
      neighbors[query] |= Mask{distances[query * mask_width + target] <= radii_[0]} << target;
    }
    found |= Mask{neighbors[query] != 0} << query;
  }
  return found;
}

}  // namespace bosket
