#pragma once

#include "neighbors/leaf_pairs.hpp"

namespace bosket {

// Searches in which each query has a limit of its own, which shrinks as it finds neighbours.
class NearestSearch : public LeafPairs {
 public:
  NearestSearch(const NeighborIndex& queries, const NeighborIndex& targets);

  // At least the screened value of any pair within `distance`.
  double outer(double distance) const {
    if (fit_ == Embedding::Fit::equal) return distance;
    if (fit_ == Embedding::Fit::loose) return band(distance).outer;
    return distance * distance * (1 + 8 * unit_roundoff) + 0x1p-1020;
  }

  // At least the gap between any two nodes with a pair within `distance`.
  double gap_within(double distance) const { return gap_bound(outer(distance)); }

  // The limits of one leaf's queries, in each of those three units.
  struct Limits {
    ByMember<double> distance;
    ByMember<double> outer;
    ByMember<double> gap = {};

    double widest_gap(Mask queries) const {
      double widest = -1;
      for (const int query : Members(queries)) widest = std::max(widest, gap[query]);
      return widest;
    }
  };

  void limit(Limits& limits, int query, double distance) const {
    limits.distance[query] = distance;
    limits.gap[query] = gap_bound(limits.outer[query] = outer(distance));
  }

  void limit_all(Limits& limits, double distance) const {
    limits.distance.fill(distance);
    limits.outer.fill(outer(distance));
    limits.gap.fill(gap_bound(limits.outer[0]));
  }

  // Limits within which each query of a leaf has k neighbours. Finding them in its own leaf, where
  // that is cheap, spares the first scan from offering every pair.
  void limit_to_hold(Limits& limits, NodeId leaf, Index k) const;

  // False only if none of the queries has a point of the node within its limit.
  bool reaches(LeafPart queries, NodeId node, const Limits& limits) const {
    return near_box(queries, node, limits.gap.data()) != 0;
  }

  // Calls offer(query, target's position, distance) for the pairs within the query's limit, which
  // it may lower. Before a distance is computed, wanted(query, position, screened value) may pass
  // the pair over. Returns the queries that may have had an offer.
  template <class Wanted, class Offer>
  Mask scan(LeafPart queries, LeafPart targets, const Limits& limits, Wanted wanted,
            Offer offer) const {
    ByMember<Mask> near;
    double values[mask_width * mask_width];
    const Mask found = screen(queries, targets, limits, near, values);
    const RowId first_query = query_tree()[queries.leaf].begin;
    const RowId first_target = target_tree()[targets.leaf].begin;
    for (const int query : Members(found)) {
      for (const int member : Members(near[query])) {
        const double value = values[query * mask_width + member];
        const RowId target = first_target + member;
        if (value > limits.outer[query] || !wanted(query, target, value)) continue;
        const double exact = !settled_                      ? distance(first_query + query, target)
                             : fit_ == Embedding::Fit::root ? std::sqrt(value)
                                                            : value;
        if (exact <= limits.distance[query]) offer(query, target, exact);
      }
    }
    return found;
  }

  static constexpr auto any_pair = [](int, RowId, double) { return true; };

 private:
  // Finds the pairs that may be within the limits, each with a screened value: its reduced
  // distance or a lower bound on that, and without an embedding its distance.
  Mask screen(LeafPart queries, LeafPart targets, const Limits& limits, ByMember<Mask>& near,
              double* values) const;

  Embedding::Fit fit_;
  bool settled_;  // whether the screened value gives the distance
};

}  // namespace bosket
