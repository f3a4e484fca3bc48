// Ward, centroid and median linkage on vectors, in linear memory.
#include "graph/indexed_heap.hpp"
#include "hierarchy/agglomerative/center_index.hpp"
#include "hierarchy/agglomerative/center_matrix.hpp"
#include "metric/distinct.hpp"
#include "runtime/tuning.hpp"

namespace bosket {
namespace {

using Nearest = NearestClusters::Nearest;

// Reverse nearest neighbours, so that a merge finds the clusters whose nearest neighbour it ends.
class ReverseNeighbors {
 public:
  explicit ReverseNeighbors(Index count) : first_(count, none), next_(count) {}

  void add(RowId source, RowId target) { next_[source] = std::exchange(first_[target], source); }

  bool any(RowId target) const { return first_[target] != none; }

  template <class Visit>
  void release(RowId target, Visit visit) {
    for (RowId at = std::exchange(first_[target], none); at != none; at = next_[at]) visit(at);
  }

 private:
  static constexpr RowId none = -1;
  Buffer<RowId> first_;
  Buffer<RowId> next_;
};

// Ward's criterion is reducible: a union is never nearer than the nearer of its parts. So
// reciprocal nearest neighbours will merge whatever else happens, all such pairs can merge at once,
// and only their reverse neighbours must search again (Murtagh 1983).
//
// In many dimensions a few hubs are everyone's nearest, and searching anew after each of their
// merges would take cubic time. So a cluster searches again only when it is another's nearest, or
// when the merges so far have paid for all stale clusters to search.
class ReciprocalNeighbors {
 public:
  explicit ReciprocalNeighbors(NearestClusters& search)
      : search_(search),
        size_(search.count()),
        nearest_(size_),
        reverse_neighbors_(size_),
        states_(size_, State::queued),
        made_by_(parallel_fill(size_, Edge{-1, 0, 0})),
        queue_(row_range(0, size_)) {
    merges_.reserve(size_);
  }

  Edges run(Stage& stage) && {
    for (Index credit = 0; search_.count() > 1;) {
      const Edges pairs = choose();
      merge(pairs);
      stage.advance(std::ssize(pairs));
      for (const RowId stale : std::exchange(stale_, {})) {
        if (reverse_neighbors_.any(stale)) ask(stale);
        if (states_[stale] == State::stale) waiting_.push_back(stale);
      }

      credit += choices_per_merge * std::ssize(pairs);
      if (credit >= search_.count() - current_) {
        for (const RowId cluster : std::exchange(waiting_, {})) ask(cluster);
        credit = 0;
      }
      // Rounding can leave old choices going round in a circle.
      if (queue_.empty()) {
        for (RowId cluster = 0; cluster < size_; ++cluster) invalidate_reverse_neighbors(cluster);
        for (RowId cluster = 0; cluster < size_; ++cluster) ask(cluster);
      }
    }
    sort_edges(merges_);
    return std::move(merges_);
  }

 private:
  static constexpr Index choices_per_merge = 4;
  enum class State : std::uint8_t { stale, queued, current };

  void ask(RowId cluster) {
    if (states_[cluster] != State::stale || !search_.alive(cluster)) return;
    states_[cluster] = State::queued;
    queue_.push_back(cluster);
  }

  // Returns the pairs that are now reciprocal nearest neighbours.
  Edges choose() {
    const Buffer<RowId> asked = std::exchange(queue_, {});
    search_.find_nearest(asked, nearest_);
    current_ += std::ssize(asked);
    Edges pairs;
    for (const RowId cluster : asked) {
      const RowId other = nearest_[cluster].cluster;
      states_[cluster] = State::current;
      reverse_neighbors_.add(cluster, other);
      ask(other);
      if (states_[other] == State::current && nearest_[other].cluster == cluster) {
        pairs.push_back({nearest_[cluster].cost, cluster, other});
      }
    }
    return pairs;
  }

  void merge(const Edges& pairs) {
    const Index first = std::ssize(merges_), count = std::ssize(pairs);
    merges_.resize(first + count);
    parallel_each(count, light_block / 8, [&](Index at) {
      const auto [cost, a, b] = pairs[at];
      Edge edge = Edge::between(search_.name(a), search_.name(b), cost);
      // Rounding must not put a merge before the ones that it is made of.
      if (const Edge last = std::max(made_by_[a], made_by_[b]); edge < last)
        edge.weight = std::nextafter(last.weight, infinity);
      merges_[first + at] = made_by_[a] = made_by_[b] = edge;
    });
    search_.merge_all(pairs);
    serial_each(count, [&](Index at) {
      for (const RowId part : {pairs[at].low, pairs[at].high}) invalidate_reverse_neighbors(part);
    });
    for (const Edge& pair : pairs) ask(search_.alive(pair.low) ? pair.low : pair.high);
  }

  void invalidate_reverse_neighbors(RowId target) {
    reverse_neighbors_.release(target, [&](RowId source) {
      states_[source] = State::stale;
      --current_;
      if (search_.alive(source)) stale_.push_back(source);
    });
  }

  NearestClusters& search_;
  Index size_;
  Buffer<Nearest> nearest_;
  ReverseNeighbors reverse_neighbors_;
  Buffer<State> states_;
  Index current_ = 0;
  Edges made_by_;
  Buffer<RowId> queue_;    // to choose in the next round
  Buffer<RowId> stale_;    // who lost their choice in this one
  Buffer<RowId> waiting_;  // holds all that are stale, and some that no longer are
  Edges merges_;
};

// Under the other two a union may be nearer than its parts, so merges go one at a time. Of any two
// clusters, the one that looked last has a key no greater than their pair's; so the least key, if
// its neighbour is unchanged, is the closest pair.
Edges merge_in_order(NearestClusters& search, Stage& stage) {
  const Index size = search.count();
  Buffer<Nearest> nearest(size);
  Buffer<RowId> looked_at(size), changed_at(size, 0);
  IndexedHeap<Edge> queue(size);
  Edges merges;
  const auto look = [&](RowIds clusters) {
    if (search.count() == 1) return;
    search.find_nearest(clusters, nearest);
    serial_each(std::ssize(clusters), [&](Index at) {
      const auto [cost, other] = nearest[clusters[at]];
      queue.set(clusters[at], Edge::between(search.name(clusters[at]), search.name(other), cost));
      looked_at[clusters[at]] = static_cast<RowId>(merges.size());
    });
  };

  look(row_range(0, size));
  while (search.count() > 1) {
    auto [edge, a] = queue.top();
    if (const RowId b = nearest[a].cluster; changed_at[b] <= looked_at[a]) {
      merges.push_back(edge);
      changed_at[a] = changed_at[b] = static_cast<RowId>(merges.size());
      const RowId kept = search.merge(a, b);
      queue.remove(kept == a ? b : a);
      a = kept;
      stage.advance();
    }
    look({&a, 1});
  }
  return merges;
}

// The matrix takes 32 MB at most.
bool repays_center_matrix(Index points, Index dimensions) {
  return dimensions > 6 &&
         std::pow(points, 2) / std::min<Index>(dimensions + 8, 512) < tuning::center_matrix;
}

}  // namespace

Edges merge_by_centers(const DenseMetric& metric, Linkage method) {
  const DistinctRows distinct(metric);
  Edges merges;
  for (RowId point = 0; distinct.has_copies() && point < distinct.points().size(); ++point) {
    distinct.for_each_copy(
        point, [&](RowId copy) { merges.push_back({0, distinct.first_row(point), copy}); });
  }

  // For an index, clusters are stored in its order, so that neighbours in space are so in memory.
  std::optional<NeighborIndex> by_place;
  Buffer<RowId> points = row_range(0, distinct.points().size());
  if (!repays_center_matrix(std::ssize(points), metric.dimensions())) {
    std::ranges::copy(by_place.emplace(distinct.points()).tree().order(), points.begin());
  }
  Buffer<RowId> names(points.size());
  parallel_each(std::ssize(names), [&](Index at) { names[at] = distinct.first_row(points[at]); });
  ClusterCenters centers(metric, names, method);
  parallel_each(std::ssize(names),
                [&](Index at) { centers.size(at) = distinct.count(points[at]); });

  Stage stage("merging", std::ssize(names) - 1);
  std::unique_ptr<NearestClusters> search;
  if (by_place) {
    search = std::make_unique<CenterIndex>(centers, std::move(names), *by_place);
  } else {
    search = std::make_unique<CenterMatrix>(centers, std::move(names));
  }
  for (const Edge& merge : method == Linkage::ward ? ReciprocalNeighbors(*search).run(stage)
                                                   : merge_in_order(*search, stage)) {
    merges.push_back({std::sqrt(merge.weight), merge.low, merge.high});
  }
  return merges;
}

}  // namespace bosket
