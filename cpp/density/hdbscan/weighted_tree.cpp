// The core distances come first. With them mutual reachability is a distance like any other, and
// its plain spanning tree is the answer.
#include "density/hdbscan/weighted_tree.hpp"

#include "base/sum.hpp"

namespace bosket {
namespace {

// Some rows of a metric, as queries against all of them.
class Queries final : public Metric {
 public:
  Queries(const Metric& whole, RowIds rows) : whole_(whole), rows_(rows), subset_(whole, rows) {}

  Index size() const override { return subset_.size(); }
  const Embedding* embedding() const override { return subset_.embedding(); }
  const SparseEmbedding* sparse_embedding() const override { return subset_.sparse_embedding(); }
  double distance(RowId row, const Metric&, RowId column) const override {
    return whole_.distance(rows_[row], whole_, column);
  }
  void tile(const Tile& tile) const override {
    Buffer<RowId> rows(tile.rows.size());
    std::ranges::transform(tile.rows, rows.begin(), [&](RowId row) { return rows_[row]; });
    whole_.tile({rows, whole_, tile.columns, tile.out, tile.stride, tile.limits});
  }

 private:
  const Metric& whole_;
  RowIds rows_;
  Subset subset_;
};

// It is never below the distance, so the distance's embedding still rules pairs out, though it
// rules none in.
class MutualReachability final : public Metric, public Embedding, public SparseEmbedding {
 public:
  MutualReachability(const Metric& points, std::span<const double> cores)
      : points_(points),
        plain_(points.embedding()),
        sparse_(points.sparse_embedding()),
        cores_(cores) {}

  Index size() const override { return points_.size(); }
  double distance(RowId row, const Metric&, RowId column) const override {
    return raised(row, column, points_.distance(row, points_, column));
  }
  void tile(const Tile& tile) const override {
    points_.tile({tile.rows, points_, tile.columns, tile.out, tile.stride, tile.limits});
    double* out = tile.out;
    for (const RowId row : tile.rows) {
      for (std::size_t at = 0; at < tile.columns.size(); ++at)
        out[at] = raised(row, tile.columns[at], out[at]);
      out += tile.stride;
    }
  }
  const Embedding* embedding() const override { return plain_ ? this : nullptr; }
  const SparseEmbedding* sparse_embedding() const override { return sparse_ ? this : nullptr; }
  std::uint64_t fingerprint(RowId row) const override { return points_.fingerprint(row); }

  Norm norm() const override { return plain_->norm(); }
  Index dimensions() const override { return plain_->dimensions(); }
  void embed(RowIds rows, double* out) const override { plain_->embed(rows, out); }
  ReducedBounds reduced_bounds(double distance) const override {
    return {.inner = -1, .outer = plain_->reduced_bounds(distance).outer};
  }

  void embed(RowId row, std::vector<SparseEntry>& out) const override { sparse_->embed(row, out); }
  double outer(double distance) const override { return sparse_->outer(distance); }
  std::optional<double> disjoint_distance() const override { return std::nullopt; }

 private:
  double raised(RowId a, RowId b, double distance) const {
    return a == b ? 0 : std::max({distance, cores_[a], cores_[b]});
  }

  const Metric& points_;
  const Embedding* plain_;
  const SparseEmbedding* sparse_;
  std::span<const double> cores_;
};

// The distance at which the neighbours, nearest first, come to weigh so much; -1 if they never do.
double distance_to_weigh(std::span<const Neighbor> nearest, Weights weights, Index min_samples) {
  CompensatedSum total;
  for (const Neighbor& neighbor : nearest) {
    if ((total += weights[neighbor.row]).value() >= min_samples) return neighbor.distance;
  }
  return -1;
}

// Light rows need more than min_samples neighbours, and ask again for four times as many.
Buffer<double> weighted_core_distances(const Metric& points, Weights weights, Index min_samples) {
  const NearestNeighbors search(points);
  Buffer<double> cores(points.size());
  Buffer<RowId> waiting = row_range(0, points.size());
  for (Index wanted = min_samples; !waiting.empty(); wanted *= 4) {
    const Index k = std::min(wanted, points.size());
    const auto settle = [&](const NeighborIndex& queries) {
      search.for_each(queries, k, [&](RowId position, std::span<const Neighbor> nearest) {
        const double core = distance_to_weigh(nearest, weights, min_samples);
        cores[waiting[queries.tree().order()[position]]] =
            core < 0 && k == points.size() ? infinity : core;
      });
    };
    if (std::ssize(waiting) == points.size()) {
      settle(search.index());
    } else {
      const Queries queries(points, waiting);
      settle(NeighborIndex(queries, search.index()));
    }
    std::erase_if(waiting, [&](RowId point) { return cores[point] >= 0; });
  }
  return cores;
}

}  // namespace

SpanningTree weighted_spanning_tree(const Metric& metric, Weights weights,
                                    Reachability reachability) {
  const DistinctRows rows(metric);
  const Index points = rows.points().size();
  Buffer<double> totals(points);
  parallel_each(points, [&](RowId point) {
    CompensatedSum total{weights[rows.first_row(point)]};
    rows.for_each_copy(point, [&](RowId copy) { total += weights[copy]; });
    totals[point] = total.value();
  });
  const Buffer<double> cores =
      weighted_core_distances(rows.points(), {totals.data()}, reachability.min_samples);
  Buffer<double> scaled = cores;
  for (double& core : scaled) core *= reachability.alpha;

  SpanningTree tree{spanning_tree(MutualReachability(rows.points(), scaled), {}).edges,
                    Buffer<double>(metric.size())};
  for (Edge& edge : tree.edges)
    edge = Edge::between(rows.first_row(edge.low), rows.first_row(edge.high), edge.weight);
  serial_each(points, [&](RowId point) {
    tree.core_distances[rows.first_row(point)] = cores[point];
    rows.for_each_copy(point, [&](RowId copy) {
      tree.core_distances[copy] = cores[point];
      tree.edges.push_back(Edge::between(rows.first_row(point), copy, scaled[point]));
    });
  });
  if (rows.has_copies()) sort_edges(tree.edges);
  return tree;
}

SpanningTree weighted_spanning_tree(const SparseRows& graph, Weights weights,
                                    Reachability reachability) {
  Buffer<double> cores(graph.rows);
  parallel_each(graph.rows, 256, [&](RowId row) {
    std::vector<Neighbor> nearest = {{0, row, 0}};
    graph.for_each(row, [&](RowId other, double distance) {
      if (other != row) nearest.push_back({distance, other, 0});
    });
    std::sort(nearest.begin(), nearest.end());
    const double core = distance_to_weigh(nearest, weights, reachability.min_samples);
    cores[row] = core < 0 ? infinity : core;
  });

  Buffer<double> raised(graph.starts[graph.rows]);
  parallel_each(graph.rows, 256, [&](Index row) {
    graph.for_each(row, [&, at = graph.starts[row]](RowId other, double distance) mutable {
      raised[at++] = std::max(distance, reachability.alpha * std::max(cores[row], cores[other]));
    });
  });
  SparseRows mutual = graph;
  mutual.values = {.data = raised.data(), .single = false};
  return {spanning_tree(mutual, {}).edges, std::move(cores)};
}

}  // namespace bosket
