// Linkage along the links of a graph.
#include <optional>
#include <unordered_map>

#include "base/indexed_heap.hpp"
#include "base/sort.hpp"
#include "base/union_find.hpp"
#include "hierarchy/cluster_centers.hpp"
#include "hierarchy/lance_williams.hpp"
#include "neighbors/spanning_tree.hpp"
#include "neighbors/sweep.hpp"

namespace bosket {
namespace {

// Each row's part, known by its first row.
Buffer<RowId> parts_of(Index rows, const Edges& links) {
  UnionFind sets(rows);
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

}  // namespace

Edges agglomerate(const Metric& metric, Linkage method, Edges links) {
  parallel_blocks(std::ssize(links), 256, [&](Index begin, Index end) {
    for (Edge& link : std::span(links).subspan(begin, end - begin)) {
      link.weight = metric.distance(link.low, metric, link.high);
    }
  });
  if (method == Linkage::single) return kruskal(metric.size(), std::move(links));
  return GraphLinkage(metric, method, links).run();
}

Index count_parts(Index rows, const Edges& links) {
  const Buffer<RowId> parts = parts_of(rows, links);
  return std::ssize(parallel_select(rows, [&](Index row) { return parts[row] == row; }));
}

// Each row is measured against the rows of all earlier parts.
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
    Edges closest(earlier_rows.size(), no_edge);
    for (Index own = starts[later]; own < starts[later + 1]; ++own) {
      sweep(metric, rows[own], earlier_rows, 0, [&](Index at, std::span<const double> distances) {
        for (const double distance : distances) {
          closest[at] = std::min(closest[at], Edge::between(rows[own], rows[at], distance));
          ++at;
        }
        return 0;
      });
    }
    for (Index earlier = 0; earlier < later; ++earlier) {
      bridges[later * (later - 1) / 2 + earlier] =
          *std::min_element(&closest[starts[earlier]], closest.data() + starts[earlier + 1]);
    }
  }
  return bridges;
}

}  // namespace bosket
