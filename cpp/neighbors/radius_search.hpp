#pragma once

#include "neighbors/leaf_pairs.hpp"

namespace bosket {

// Which pairs lie within a fixed distance, the distance itself included. Neighbours come a leaf at
// a time, as masks, and no list of them is ever stored. Any number of threads may search at once.
class RadiusSearch : public LeafPairs {
 public:
  RadiusSearch(const NeighborIndex& queries, const NeighborIndex& targets, double radius);

  double radius() const { return radii_[0]; }

  // False only if no pair of the two nodes is within the radius.
  bool may_meet(NodeId query, NodeId target) const { return gap(query, target) <= gap_bounds_[0]; }

  // True only if every pair is.
  bool all_meet(NodeId query, NodeId target) const {
    return layout() == Layout::direct && span(query, target) <= radius_bounds_.inner;
  }

  // Returns the queries that have a neighbour among `targets`, and writes each one's neighbours.
  Mask meet(LeafPart queries, LeafPart targets, ByMember<Mask>& neighbors) const;

  // Calls visit(node) -> Action for the target nodes that may meet a leaf, from near to far.
  template <class Visit>
  void walk(NodeId leaf, Visit visit) const {
    LeafPairs::walk(leaf, gap_bounds_[0], [&](NodeId node, double) { return visit(node); });
  }

 private:
  template <class T, class Kernel>
  Mask filter(kernel::LeafScan<T> scan, Kernel kernel, LeafPart queries, LeafPart targets) const;

  ByMember<double> radii_;
  ReducedBounds radius_bounds_;
  ByMember<double> gap_bounds_;
};

}  // namespace bosket
