// Ward, centroid and median linkage on vectors, in linear memory.
#include "base/indexed_heap.hpp"
#include "base/sort.hpp"
#include "hierarchy/center_index.hpp"
#include "metric/distinct.hpp"

namespace bosket {
namespace {

using Partner = CenterIndex::Partner;

// Who has chosen whom, so that a merge finds the clusters it leaves without a partner.
class Followers {
 public:
  explicit Followers(Index count) : first_(count, none), next_(count) {}

  void add(RowId follower, RowId leader) {
    next_[follower] = std::exchange(first_[leader], follower);
  }

  template <class Visit>
  void release(RowId leader, Visit visit) {
    for (RowId at = std::exchange(first_[leader], none); at != none; at = next_[at]) visit(at);
  }

 private:
  static constexpr RowId none = -1;
  Buffer<RowId> first_;
  Buffer<RowId> next_;
};

// Under Ward's criterion a union is never cheaper to join than the cheaper of its parts. So two
// clusters that choose each other will merge whatever else happens, all such pairs can merge at
// once, and only those who chose one of them need look again (Murtagh 1983).
Edges merge_in_rounds(CenterIndex& index, Stage& stage) {
  const Index size = index.count();
  Buffer<Partner> partners(size);
  Followers followers(size);
  Buffer<double> own_costs(size, 0);
  Buffer<RowId> asking = row_range(0, size);
  Buffer<std::uint8_t> is_asking(size, true);

  Edges merges;
  Buffer<RowId> choosers;
  while (index.count() > 1) {
    index.find_partners(asking, partners);
    choosers.clear();
    for (const RowId cluster : asking) {
      const RowId other = partners[cluster].cluster;
      followers.add(cluster, other);
      if (partners[other].cluster == cluster && (cluster < other || !is_asking[other])) {
        choosers.push_back(cluster);
      }
    }
    for (const RowId cluster : asking) is_asking[cluster] = false;
    asking.clear();

    const auto ask_again = [&](RowId cluster) {
      if (index.alive(cluster) && !std::exchange(is_asking[cluster], true))
        asking.push_back(cluster);
    };
    serial_each(std::ssize(choosers), [&](Index at) {
      const RowId a = choosers[at], b = partners[a].cluster;
      // Rounding must not put a merge below the ones that it is made of.
      const double cost = std::max({partners[a].cost, own_costs[a], own_costs[b]});
      merges.push_back(Edge::between(index.name(a), index.name(b), cost));
      own_costs[index.merge(a, b)] = cost;
      followers.release(a, ask_again);
      followers.release(b, ask_again);
    });
    // Rounding can also leave old choices going round in a circle.
    if (choosers.empty()) {
      for (RowId cluster = 0; cluster < size; ++cluster) followers.release(cluster, ask_again);
    }
    Edges round(merges.end() - std::ssize(choosers), merges.end());
    sort_edges(round);
    std::ranges::copy(round, merges.end() - std::ssize(round));
    stage.advance(std::ssize(choosers));
  }
  parallel_sort(merges, [](const Edge& merge) { return merge.weight; });
  return merges;
}

// Under the other two a union may be nearer than its parts, so merges go one at a time. Of any two
// clusters, the one that looked last has a key no greater than their pair's; so the least key, if
// its partner is unchanged, is the closest pair.
Edges merge_in_order(CenterIndex& index, Stage& stage) {
  const Index size = index.count();
  Buffer<Partner> partners(size);
  Buffer<RowId> looked_at(size), changed_at(size, 0);
  IndexedHeap<Edge> queue(size);
  Edges merges;
  const auto look = [&](RowIds clusters) {
    if (index.count() == 1) return;
    index.find_partners(clusters, partners);
    serial_each(std::ssize(clusters), [&](Index at) {
      const auto [cost, other] = partners[clusters[at]];
      queue.set(clusters[at], Edge::between(index.name(clusters[at]), index.name(other), cost));
      looked_at[clusters[at]] = static_cast<RowId>(merges.size());
    });
  };

  look(row_range(0, size));
  while (index.count() > 1) {
    auto [edge, a] = queue.top();
    if (const RowId b = partners[a].cluster; changed_at[b] <= looked_at[a]) {
      merges.push_back(edge);
      changed_at[a] = changed_at[b] = static_cast<RowId>(merges.size());
      const RowId kept = index.merge(a, b);
      queue.remove(kept == a ? b : a);
      a = kept;
      stage.advance();
    }
    look({&a, 1});
  }
  return merges;
}

}  // namespace

Edges merge_by_centers(const DenseMetric& metric, Linkage method) {
  const DistinctRows distinct(metric);
  Edges merges;
  for (RowId point = 0; point < distinct.points().size(); ++point) {
    distinct.for_each_copy(
        point, [&](RowId copy) { merges.push_back({0, distinct.first_row(point), copy}); });
  }

  // Clusters are stored in the order of a tree, so that neighbours in space are so in memory.
  const NeighborIndex by_place(distinct.points());
  const RowIds points = by_place.tree().order();
  Buffer<RowId> names(points.size());
  parallel_each(std::ssize(names), [&](Index at) { names[at] = distinct.first_row(points[at]); });
  ClusterCenters centers(metric, names, method);
  parallel_each(std::ssize(names),
                [&](Index at) { centers.size(at) = distinct.count(points[at]); });

  Stage stage("merging", std::ssize(names) - 1);
  CenterIndex index(centers, std::move(names));
  for (const Edge& merge :
       (method == Linkage::ward ? merge_in_rounds : merge_in_order)(index, stage)) {
    merges.push_back({std::sqrt(merge.weight), merge.low, merge.high});
  }
  return merges;
}

}  // namespace bosket
