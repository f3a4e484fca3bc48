// The neighbour layer: any metric as a tree of small leaves.
//
// Searches pair a leaf of queries with the leaves that boxes cannot rule out. How a pair is then
// compared depends on the metric, and is hidden from the algorithms:
//
//   direct    Few embedded dimensions. The tree holds the coordinates themselves, in float64.
//   projected Many. The tree holds a projection on a few axes, and each leaf a float32 copy of all
//             dimensions that filters the pairs.
//   plain     No embedding. The boxes are empty, and the metric computes each tile.
//
// Sparse rows are plain too, and a position is then a row. But they also get an InvertedIndex,
// which finds one query's neighbours without a walk.
//
// This is filter and refine: Metric::distance decides whatever a filter cannot.
#pragma once

#include <memory>

#include "metric/metric.hpp"
#include "neighbors/inverted_index.hpp"
#include "neighbors/kd_tree.hpp"

namespace bosket {

// The metric must outlive the index, and have at least one row.
class NeighborIndex {
 public:
  enum class Layout { direct, projected, plain };

  explicit NeighborIndex(const Metric& metric);

  // An index of new rows that can be searched against `targets`.
  NeighborIndex(const Metric& queries, const NeighborIndex& targets);

  const Metric& metric() const { return metric_; }
  const KdTree& tree() const { return tree_; }
  Layout layout() const { return layout_; }

  // Catches up with a row that has changed in the metric. Searches stay exact, but slow down as
  // rows stray from their leaves. No search may be running.
  void refresh(NodeId leaf, RowId position);

 private:
  friend class LeafPairs;
  struct Transform;

  NeighborIndex(const Metric& metric, std::shared_ptr<const Transform> transform);
  KdTree grow_tree();
  Points embed_directly() const;
  Points project_all();
  double project(RowIds rows, double* out) const;
  void copy_to_float32(NodeId leaf, RowId first, Index count);

  const Metric& metric_;
  std::shared_ptr<const Transform> transform_;
  Layout layout_;
  Norm norm_;
  double projection_error_ = 0;  // how far a point of the tree may lie from its true projection
  KdTree tree_;
  std::optional<InvertedIndex> inverted_;

  double float32_scale_ = 1;
  Buffer<float> floats_;           // each leaf by coordinate, mask_width to a coordinate
  Buffer<double> float32_errors_;  // by leaf: the same for its copies; infinite if clipped
};

}  // namespace bosket
