#pragma once

#include "hierarchy/agglomerative/cluster_centers.hpp"

namespace bosket {

// Finds each cluster's nearest neighbour while clusters merge.
class NearestClusters {
 public:
  virtual ~NearestClusters() = default;

  static constexpr RowId gone = -1;
  struct Nearest {
    double cost;
    RowId cluster;
  };

  Index count() const { return count_; }
  RowId name(RowId cluster) const { return names_[cluster]; }
  bool alive(RowId cluster) const { return names_[cluster] != gone; }

  // Sets nearest[cluster] for each of the given, distinct clusters.
  virtual void find_nearest(RowIds clusters, Buffer<Nearest>& nearest) = 0;

  // Returns the one that stands for the union: the larger, so that its centre moves least, or else
  // the one with the lower name.
  RowId merge(RowId a, RowId b) {
    const auto [kept, share] = unite(a, b);
    --count_;
    catch_up(kept, a + b - kept, share);
    return kept;
  }

  // The same for disjoint pairs. Of each, the one that stays alive stands for the union.
  virtual void merge_all(const Edges& pairs) {
    serial_each(std::ssize(pairs), [&](Index at) { merge(pairs[at].low, pairs[at].high); });
  }

 protected:
  // `names` break ties: the first row of each cluster.
  NearestClusters(ClusterCenters& centers, Buffer<RowId> names)
      : centers_(centers), names_(std::move(names)), count_(std::ssize(names_)) {}

  std::pair<RowId, double> unite(RowId a, RowId b) {
    if (std::pair(centers_.size(b), names_[a]) > std::pair(centers_.size(a), names_[b]))
      std::swap(a, b);
    names_[a] = std::min(names_[a], std::exchange(names_[b], gone));
    return {a, centers_.merge(a, b)};
  }

  // The centre of `kept` has gone `share` of the way to that of `absorbed`.
  virtual void catch_up(RowId kept, RowId absorbed, double share) = 0;

  bool beats(const Nearest& one, const Nearest& best) const {
    if (one.cost != best.cost) return one.cost < best.cost;
    return best.cluster == gone || names_[one.cluster] < names_[best.cluster];
  }

  ClusterCenters& centers_;

  Buffer<RowId> names_;
  Index count_;
};

}  // namespace bosket
