#pragma once

#include "neighbors/leaf_pairs.hpp"

namespace bosket {

// Searches in which each query has a limit of its own, which shrinks as it finds neighbours.
class NearestSearch : public LeafPairs {
 public:
  NearestSearch(const NeighborIndex& queries, const NeighborIndex& targets);

  // At least the filtered value of any pair within `distance`.
  double outer(double distance) const {
    if (fit_ == Embedding::Fit::equal) return distance;
    if (fit_ == Embedding::Fit::loose) return reduced_bounds(distance).outer;
    return distance * distance * upward(7) + underflow_error;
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

  // Calls consider(query, target's position, filtered value) for the pairs that may be within the
  // query's limit, which it may lower. Returns the queries that may have had a call.
  template <class Consider>
  Mask sift(LeafPart queries, LeafPart targets, const Limits& limits, Consider consider) const {
    ByMember<Mask> near;
    double values[mask_width * mask_width];
    const Mask found = filter(queries, targets, limits, near, values);
    const RowId first_target = target_tree()[targets.leaf].begin;
    for (const int query : Members(found)) {
      const double* own = values + query * mask_width;
      const auto visit = [&](int member) {
        if (own[member] <= limits.outer[query]) consider(query, first_target + member, own[member]);
      };
      // Where distances are dear, the likeliest goes first, and its limit spares most others.
      if (layout() == Layout::projected && near[query]) {
        int likeliest = lowest(near[query]);
        for (const int member : Members(near[query])) {
          likeliest = own[member] < own[likeliest] ? member : likeliest;
        }
        near[query] ^= bit(likeliest);
        visit(likeliest);
      }
      for (const int member : Members(near[query])) visit(member);
    }
    return found;
  }

  // The same with offer(query, target's position, distance) for the pairs within the limit. Before
  // a distance is computed, wanted(query, position, filtered value) may pass the pair over.
  template <class Wanted, class Offer>
  Mask scan(LeafPart queries, LeafPart targets, const Limits& limits, Wanted wanted,
            Offer offer) const {
    const RowId first_query = query_tree()[queries.leaf].begin;
    return sift(queries, targets, limits, [&](int query, RowId target, double value) {
      if (!wanted(query, target, value)) return;
      const double exact = !exact_                        ? distance(first_query + query, target)
                           : fit_ == Embedding::Fit::root ? std::sqrt(value)
                                                          : value;
      if (exact <= limits.distance[query]) offer(query, target, exact);
    });
  }

  // The same for queries that are about to take most of the pairs, which are measured as a tile.
  template <class Offer>
  Mask scan_all(LeafPart queries, LeafPart targets, const Limits& limits, Offer offer) const {
    if (layout() != Layout::projected) return scan(queries, targets, limits, any_pair, offer);
    double distances[mask_width * mask_width];
    count_work();
    plain_tile(queries, targets, limits.distance.data(), distances);
    const RowId first_target = target_tree()[targets.leaf].begin;
    for (const int query : Members(queries.members)) {
      for (const int member : Members(targets.members)) {
        const double distance = distances[query * mask_width + member];
        if (distance <= limits.distance[query]) offer(query, first_target + member, distance);
      }
    }
    return queries.members;
  }

  // Whether the kernels' reduced distances give the distances, which `rank` needs.
  bool can_rank() const { return layout() == Layout::direct && exact_; }

  // Enters the pairs within the limits into their queries' rankings, and lowers each limit to the
  // k-th rank. Returns the queries that had such a pair.
  Mask rank(LeafPart queries, LeafPart targets, Limits& limits, Index k,
            ByMember<kernel::Ranking>& rankings) const;

  static constexpr auto any_pair = [](int, RowId, double) { return true; };

 private:
  // Finds the pairs that may be within the limits, each with a filtered value: its reduced
  // distance or a lower bound on that, and without an embedding its distance.
  Mask filter(LeafPart queries, LeafPart targets, const Limits& limits, ByMember<Mask>& near,
              double* values) const;

  Embedding::Fit fit_;
  bool exact_;  // whether the filtered value gives the distance
};

}  // namespace bosket
