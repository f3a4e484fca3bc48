// Linkage along the links of a graph.
#include <optional>
#include <unordered_map>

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

// Each cluster keeps its links, and its cheapest in a queue. A key may be a mere lower bound, and
// is checked when it comes to the top.
class GraphLinkage {
 public:
  GraphLinkage(const Metric& metric, Linkage method, const Edges& links)
      : method_(method), links_(metric.size()), sizes_(metric.size(), 1), queue_(metric.size()) {
    if (is_geometric(method)) {
      centers_.emplace(dynamic_cast<const DenseMetric&>(metric), row_range(0, metric.size()),
                       method);
    }
    serial_each(std::ssize(links), [&](Index at) {
      const auto [distance, low, high] = links[at];
      links_[low][high] = links_[high][low] = centers_ ? centers_->cost(low, high) : distance;
    });
    serial_each(metric.size(), [&](Index row) { enqueue(static_cast<RowId>(row)); });
  }

  Edges run() && {
    Edges merges;
    Stage stage("merging", std::ssize(links_) - 1);
    while (!queue_.empty()) {
      checkpoint();
      const auto [edge, cluster] = queue_.top();
      if (cheapest(cluster) != edge) {
        enqueue(cluster);
        continue;
      }
      merges.push_back({centers_ ? std::sqrt(edge.weight) : edge.weight, edge.low, edge.high});
      merge(edge.low, edge.high);
      stage.advance();
    }
    return merges;
  }

 private:
  Edge cheapest(RowId cluster) const {
    Edge best = no_edge;
    for (const auto& [other, cost] : links_[cluster]) {
      best = std::min(best, Edge::between(cluster, other, cost));
    }
    return best;
  }

  void enqueue(RowId cluster) {
    if (links_[cluster].empty()) return queue_.remove(cluster);
    queue_.set(cluster, cheapest(cluster));
  }

  // The union takes a's place. Its own key covers every link that changes.
  void merge(RowId a, RowId b) {
    const LanceWilliams update{method_, sizes_[a], sizes_[b], 0};
    sizes_[a] += sizes_[b];
    links_[a].erase(b);
    for (const auto& [other, from_b] : std::exchange(links_[b], {})) {
      if (other == a) continue;
      links_[other].erase(b);
      const auto [link, only_b] = links_[a].try_emplace(other, from_b);
      if (!only_b && !centers_) link->second = update(link->second, from_b, 0);
      links_[other][a] = link->second;
    }
    if (centers_) {
      centers_->merge(a, b);
      for (auto& [other, cost] : links_[a]) links_[other][a] = cost = centers_->cost(a, other);
    }
    enqueue(a);
    enqueue(b);
  }

  Linkage method_;
  std::optional<ClusterCenters> centers_;
  std::vector<std::unordered_map<RowId, double>> links_;
  Buffer<double> sizes_;
  IndexedHeap<Edge> queue_;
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
  return GraphLinkage(metric, method, links).run();
}

Index count_parts(const SparseRows& connectivity) {
  const Buffer<RowId> parts = parts_of(connectivity.rows, links_of(connectivity));
  return std::ssize(
      parallel_select(connectivity.rows, [&](Index row) { return parts[row] == row; }));
}

}  // namespace bosket
