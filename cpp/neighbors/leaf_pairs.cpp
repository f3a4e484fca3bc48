#include "neighbors/leaf_pairs.hpp"

#include "kernels/table.hpp"
#include "metric/float32_frame.hpp"

namespace bosket {

ReducedBounds LeafPairs::reduced_bounds(double distance) const {
  if (layout() == Layout::plain) return {-infinity, infinity};
  return targets_.metric().embedding()->reduced_bounds(distance);
}

LeafPairs::FilterError LeafPairs::filter_error(NodeId query, NodeId target) const {
  // One rounding for each dimension in the kernel, and a few for the bounds themselves.
  const Index dimensions = targets_.metric().embedding()->dimensions();
  return {.norm = targets_.norm_,
          .scale = targets_.float32_scale_,
          .moved = queries_.float32_errors_[query] + targets_.float32_errors_[target],
          .growth = upward(2.0 * (dimensions + 8), float32_roundoff)};
}

Mask LeafPairs::near_box(LeafPart queries, NodeId target, const double* gap_bounds) const {
  if (layout() == Layout::plain) return queries.members;
  return kernels().near_box(targets_.norm_, target_tree().dimensions(),
                            {query_tree().panel(queries.leaf), queries.members}, gap_bounds,
                            target_tree().low(target), target_tree().high(target));
}

kernel::LeafScan<double> LeafPairs::direct_scan(LeafPart queries, LeafPart targets) const {
  return {.norm = targets_.norm_,
          .dimensions = target_tree().dimensions(),
          .queries = {query_tree().panel(queries.leaf), queries.members},
          .targets = {target_tree().panel(targets.leaf), targets.members}};
}

kernel::LeafScan<float> LeafPairs::float32_scan(LeafPart queries, LeafPart targets) const {
  const Index dimensions = targets_.metric().embedding()->dimensions();
  const auto points = [&](const NeighborIndex& index, LeafPart part) -> kernel::LeafPoints<float> {
    const float* first = index.floats_.data() + index.tree()[part.leaf].begin * dimensions;
    return {{first, mask_width}, part.members};
  };
  return {.norm = targets_.norm_,
          .dimensions = dimensions,
          .queries = points(queries_, queries),
          .targets = points(targets_, targets)};
}

void LeafPairs::plain_tile(LeafPart queries, LeafPart targets, const double* limits,
                           double* out) const {
  ByMember<RowId> rows, columns;
  ByMember<double> row_limits;
  Index height = 0, width = 0;
  for (const int query : Members(queries.members)) {
    row_limits[height] = limits[query];
    rows[height++] = query_tree().rows(queries.leaf)[query];
  }
  for (const int target : Members(targets.members)) {
    columns[width++] = target_tree().rows(targets.leaf)[target];
  }
  double packed[mask_width * mask_width];
  queries_.metric().tile({.rows = RowIds(rows.data(), height),
                          .other = targets_.metric(),
                          .columns = RowIds(columns.data(), width),
                          .out = packed,
                          .stride = width,
                          .limits = row_limits.data()});
  const double* next = packed;
  for (const int query : Members(queries.members)) {
    for (const int target : Members(targets.members)) out[query * mask_width + target] = *next++;
  }
}

}  // namespace bosket
