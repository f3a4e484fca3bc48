// Linkage along the links of a graph.
#include <optional>
#include <queue>

#include "graph/concurrent_union_find.hpp"
#include "graph/indexed_heap.hpp"
#include "graph/spanning_tree.hpp"
#include "hierarchy/agglomerative/cluster_centers.hpp"
#include "hierarchy/agglomerative/lance_williams.hpp"
#include "metric/tiles.hpp"
#include "runtime/sort.hpp"

namespace bosket {
namespace {

// Each row's part, known by its first row.
Buffer<RowId> parts_of(Index rows, const Edges& links) {
  ConcurrentUnionFind sets(rows);
  parallel_each(std::ssize(links), [&](Index at) { sets.join(links[at].low, links[at].high); });
  Buffer<RowId> parts(rows);
  parallel_each(rows, [&](Index row) { parts[row] = sets.find(static_cast<RowId>(row)); });
  return parts;
}

// Each cluster keeps a list of its links, and its cheapest in a queue. A link that changes is
// covered by the key of the cluster that changed it, so the other end's key is checked only at the
// top.
class GraphLinkage {
 public:
  GraphLinkage(const Metric& metric, Linkage method, Edges links)
      : method_(method),
        links_(std::move(links)),
        links_of_(metric.size()),
        cheapest_(metric.size()),
        link_to_(metric.size(), none),
        sizes_(metric.size(), 1),
        queue_(metric.size()) {
    if (is_geometric(method)) {
      centers_.emplace(dynamic_cast<const DenseMetric&>(metric), row_range(0, metric.size()),
                       method);
    }
    serial_each(std::ssize(links_), [&](Index id) {
      auto& [cost, low, high] = links_[id];
      if (centers_) cost = centers_->cost(low, high);
      links_of_[low].push_back(id);
      links_of_[high].push_back(id);
    });
    serial_each(metric.size(), [&](Index row) { enqueue(static_cast<RowId>(row)); });
  }

  Edges run() && {
    Stage stage("merging", std::ssize(links_of_) - 1);
    while (!queue_.empty()) {
      checkpoint();
      const auto [edge, cluster] = queue_.top();
      if (links_[cheapest_[cluster]] == edge) {
        const Index before = std::ssize(merges_);
        merge(edge);
        stage.advance(std::ssize(merges_) - before);
      } else {
        enqueue(cluster);
      }
    }
    return std::move(merges_);
  }

 private:
  static constexpr Index none = -1;

  RowId across(Index id, RowId from) const { return links_[id].low ^ links_[id].high ^ from; }
  bool is_gone(Index id) const { return links_[id].low == no_edge.low; }

  void enqueue(RowId cluster) {
    std::vector<Index>& own = links_of_[cluster];
    std::erase_if(own, [&](Index id) { return is_gone(id); });
    if (own.empty()) return queue_.remove(cluster);
    cheapest_[cluster] = std::ranges::min(own, {}, [&](Index id) { return links_[id]; });
    queue_.set(cluster, links_[cheapest_[cluster]]);
  }

  // The union takes the lower cluster's place. After a merge at no cost, the tie rule has it take
  // in all that it reaches at no cost, lowest first. So its links are priced once for a whole
  // region of equal rows, and not once for each row.
  void merge(Edge edge) {
    const RowId cluster = edge.low;
    const auto note = [&](Index id) {
      link_to_[across(id, cluster)] = id;
      if (edge.weight == 0 && links_[id].weight == 0) free_.push(across(id, cluster));
    };
    for (const Index id : links_of_[cluster]) {
      if (!is_gone(id)) note(id);
    }
    absorb(cluster, edge.high, note);
    for (; !free_.empty(); checkpoint()) {
      const RowId other = free_.top();
      free_.pop();
      if (link_to_[other] != none && links_[link_to_[other]].weight == 0)
        absorb(cluster, other, note);
    }
    for (const Index id : links_of_[cluster]) {
      if (is_gone(id)) continue;
      link_to_[across(id, cluster)] = none;
      if (centers_) links_[id].weight = centers_->cost(cluster, across(id, cluster));
    }
    enqueue(cluster);
  }

  // `link_to_` must hold a's links. Calls note(id) for each that a gains.
  template <class Note>
  void absorb(RowId a, RowId b, const Note& note) {
    const double cost = std::exchange(links_[std::exchange(link_to_[b], none)], no_edge).weight;
    merges_.push_back({centers_ ? std::sqrt(cost) : cost, a, b});
    const LanceWilliams update{method_, sizes_[a], sizes_[b], 0};
    sizes_[a] += sizes_[b];
    if (centers_) centers_->merge(a, b);
    for (const Index id : std::exchange(links_of_[b], {})) {
      if (is_gone(id)) continue;
      const RowId other = across(id, b);
      if (link_to_[other] == none) {
        links_[id] = Edge::between(a, other, links_[id].weight);
        links_of_[a].push_back(id);
        note(id);
        continue;
      }
      const double from_b = std::exchange(links_[id], no_edge).weight;
      double& from_a = links_[link_to_[other]].weight;
      if (!centers_) from_a = update(from_a, from_b, 0);
    }
    queue_.remove(b);
  }

  Linkage method_;
  std::optional<ClusterCenters> centers_;
  Edges links_;  // `no_edge` once gone
  std::vector<std::vector<Index>> links_of_;
  Buffer<Index> cheapest_;
  Buffer<Index> link_to_;  // from the cluster that is merging
  std::priority_queue<RowId, std::vector<RowId>, std::greater<>>
      free_;  // that it reaches at no cost
  Buffer<double> sizes_;
  IndexedHeap<Edge> queue_;
  Edges merges_;
};

// The closest pair of rows between each two of the parts that the links leave.
Edges bridge_parts(const Metric& metric, const Edges& links) {
  const Buffer<RowId> parts = parts_of(metric.size(), links);
  Buffer<RowId> rows = row_range(0, metric.size());
  parallel_sort(rows, [&](RowId row) { return parts[row]; });
  Buffer<Index> starts =
      parallel_select<Index>(metric.size(), [&](Index at) { return parts[rows[at]] == rows[at]; });
  const Index count = std::ssize(starts);
  starts.push_back(metric.size());

  Edges bridges(count * (count - 1) / 2, no_edge);
  Stage stage("joining the graph", count);
  for (Index later = 1; later < count; ++later, stage.advance()) {
    const RowIds earlier_rows = RowIds(rows).first(starts[later]);
    const RowIds own = RowIds(rows).subspan(starts[later], starts[later + 1] - starts[later]);
    Edges closest(earlier_rows.size(), no_edge);
    for_each_run(metric, earlier_rows, metric, own, [&](Index at, Index other, auto distances) {
      for (const double distance : distances)
        closest[at] = std::min(closest[at], Edge::between(own[other++], rows[at], distance));
    });
    for (Index earlier = 0; earlier < later; ++earlier) {
      bridges[later * (later - 1) / 2 + earlier] =
          *std::min_element(&closest[starts[earlier]], closest.data() + starts[earlier + 1]);
    }
  }
  return bridges;
}

Edges links_of(const SparseRows& graph) {
  Edges links;
  for (RowId row = 0; row < graph.rows; ++row) {
    graph.for_each(row, [&](RowId other, double value) {
      if (other != row && value != 0) links.push_back(Edge::between(row, other, 0));
    });
  }
  sort_edges(links);
  links.erase(std::unique(links.begin(), links.end()), links.end());
  return links;
}

}  // namespace

Edges agglomerate(const Metric& metric, Linkage method, const SparseRows& connectivity) {
  Edges links = links_of(connectivity);
  for (const Edge& bridge : bridge_parts(metric, links)) links.push_back(bridge);
  parallel_each(std::ssize(links), 256, [&](Index at) {
    links[at].weight = metric.distance(links[at].low, metric, links[at].high);
  });
  if (method == Linkage::single) return kruskal(metric.size(), std::move(links));
  return GraphLinkage(metric, method, std::move(links)).run();
}

Index count_parts(const SparseRows& connectivity) {
  const Buffer<RowId> parts = parts_of(connectivity.rows, links_of(connectivity));
  return std::ssize(
      parallel_select(connectivity.rows, [&](Index row) { return parts[row] == row; }));
}

}  // namespace bosket
