#include "density/optics/optics.hpp"

#include "density/optics/optics_graph.hpp"
#include "graph/indexed_heap.hpp"
#include "metric/tiles.hpp"

namespace bosket {
namespace {

constexpr RowId none = -1;

void forget_beyond(double max_eps, Buffer<double>& core_distances) {
  for (double& core : core_distances) core = core <= max_eps ? core : infinity;
}

// The paper's loop, on points that each stand for one or more rows. `Points` has:
//   size(), core(point), first_row(point), next_copy(row), and
//   for_each_neighbor(point, visit(other, distance)).
template <class Points>
OpticsResult walk(Index rows, const Points& points, double max_eps) {
  struct State {
    double reachability = infinity;
    RowId predecessor = none;
    RowId next_row;  // `none` once all its rows are taken
  };
  Buffer<State> states(points.size());
  parallel_each(points.size(),
                [&](Index point) { states[point].next_row = points.first_row(point); });
  Buffer<RowId> point_of(rows);
  parallel_each(points.size(), [&](Index point) {
    for (RowId row = points.first_row(point); row != none; row = points.next_copy(row)) {
      point_of[row] = static_cast<RowId>(point);
    }
  });

  OpticsResult result(rows);
  IndexedHeap<std::pair<double, RowId>> seeds(points.size());
  RowId unreached = 0;
  Stage stage("ordering", rows);
  serial_each(rows, [&](Index) {
    if (seeds.empty()) {
      while (states[point_of[unreached]].next_row != unreached) ++unreached;
    }
    const RowId point = seeds.empty() ? point_of[unreached] : seeds.top().item;
    State& own = states[point];
    const RowId row = std::exchange(own.next_row, points.next_copy(own.next_row));
    const double core = points.core(point);
    result.ordering.push_back(row);
    result.core_distances[row] = core;
    result.reachability[row] = own.reachability;
    result.predecessors[row] = own.predecessor;
    if (own.next_row != none && own.reachability < infinity) {
      seeds.set(point, {own.reachability, own.next_row});
    } else {
      seeds.remove(point);
    }
    if (std::ssize(result.ordering) % 256 == 0) stage.advance(256);
    // A later copy can offer nothing that the first has not.
    if (core == infinity || row != points.first_row(point)) return;
    const auto offer = [&](RowId other, double distance) {
      State& state = states[other];
      const double reachability = std::max(core, distance);
      if (state.next_row == none || distance > max_eps || reachability >= state.reachability)
        return;
      state = {reachability, row, state.next_row};
      seeds.set(other, {reachability, state.next_row});
    };
    offer(point, 0);
    points.for_each_neighbor(point, offer);
  });
  return result;
}

// Distinct points by their position in the index, so that neighbours are near in memory.
struct IndexedPoints {
  const DistinctRows& rows;
  Buffer<RowId> first_rows;
  Buffer<double> cores;
  Adjacency graph;

  Index size() const { return std::ssize(cores); }
  double core(RowId point) const { return cores[point]; }
  RowId first_row(Index point) const { return first_rows[point]; }
  RowId next_copy(RowId row) const { return rows.has_copies() ? rows.next_copy(row) : none; }
  void for_each_neighbor(RowId point, auto visit) const { graph.for_each(point, visit); }
};

struct StoredPoints {
  const SparseRows& graph;
  Buffer<double> cores;

  Index size() const { return graph.rows; }
  double core(RowId point) const { return cores[point]; }
  RowId first_row(Index point) const { return static_cast<RowId>(point); }
  RowId next_copy(RowId) const { return none; }
  void for_each_neighbor(RowId point, auto visit) const { graph.for_each(point, visit); }
};

std::optional<OpticsResult> through_spanning_tree(const Metric& metric,
                                                  const OpticsOptions& options) {
  const DistinctRows rows(metric);
  if (rows.points().size() * options.min_samples > 2 * options.max_edges) return std::nullopt;
  const NearestNeighbors points(rows.points());
  PointTree tree = boruvka(points, rows, {.min_samples = options.min_samples});
  std::optional<Adjacency> graph =
      pairs_within_level(points.index(), std::move(tree.edges), options.max_eps, options.max_edges);
  if (!graph) return std::nullopt;

  const RowIds order = points.index().tree().order();
  Buffer<RowId> first_rows(order.size());
  parallel_each(std::ssize(order), [&](Index at) { first_rows[at] = rows.first_row(order[at]); });
  forget_beyond(options.max_eps, tree.core_distances);
  return walk(
      metric.size(),
      IndexedPoints{rows, std::move(first_rows), std::move(tree.core_distances), std::move(*graph)},
      options.max_eps);
}

// The definition itself: each row that is taken measures all that are not.
OpticsResult through_all_pairs(const Metric& metric, const OpticsOptions& options) {
  OpticsResult result(metric.size());
  result.core_distances = core_distances(metric, options.min_samples);
  forget_beyond(options.max_eps, result.core_distances);

  Stage stage("ordering", metric.size());
  Buffer<RowId> waiting = row_range(0, metric.size());
  for (Index next = 0; !waiting.empty(); stage.advance()) {
    const RowId row = waiting[next];
    result.ordering.push_back(row);
    waiting.erase(waiting.begin() + next);
    using Choice = std::pair<double, Index>;
    const auto relax = [&](Index at, std::span<const double> distances) {
      Choice best{infinity, at};
      for (const double distance : distances) {
        double& known = result.reachability[waiting[at]];
        const double offer = std::max(result.core_distances[row], distance);
        if (offer < known && distance <= options.max_eps) {
          known = offer;
          result.predecessors[waiting[at]] = row;
        }
        if (known < best.first) best = {known, at};
        ++at;
      }
      return best;
    };
    next = one_to_many(metric, row, waiting, relax).second;
  }
  return result;
}

}  // namespace

OpticsResult optics(const Metric& metric, const OpticsOptions& options) {
  if (metric.is_embedded()) {
    if (auto result = through_spanning_tree(metric, options)) return std::move(*result);
  }
  return through_all_pairs(metric, options);
}

OpticsResult optics(const SparseRows& graph, const OpticsOptions& options) {
  StoredPoints points{graph, core_distances(graph, options.min_samples)};
  forget_beyond(options.max_eps, points.cores);
  return walk(graph.rows, points, options.max_eps);
}

}  // namespace bosket
