#pragma once

#include <atomic>

#include "runtime/parallel.hpp"

namespace bosket {

// Weighted edges in compressed sparse rows.
struct Adjacency {
  Buffer<std::int64_t> starts;
  Buffer<RowId> neighbors;
  Buffer<double> weights;

  // list(node, emit) calls emit(neighbor, weight) for each edge of a node, at about `cost`
  // operations. It is called twice for each node, so that no edge is ever stored twice.
  template <class List>
  static Adjacency assemble(Index nodes, Index cost, const List& list) {
    Adjacency edges{parallel_fill<std::int64_t>(nodes + 1, 0)};
    parallel_each(nodes, block_for(cost), [&](Index node) {
      list(node, [&count = edges.starts[node + 1]](RowId, double) { ++count; });
    });
    edges.make_room();
    parallel_each(nodes, block_for(cost), [&](Index node) {
      list(node, [&, at = edges.starts[node]](RowId neighbor, double weight) mutable {
        edges.neighbors[at] = neighbor;
        edges.weights[at++] = weight;
      });
    });
    return edges;
  }

  // for_all(visit) calls visit(node, neighbor, weight) for each edge, on any threads. It is called
  // twice. The order within a node is left to chance.
  template <class ForAll>
  static Adjacency gather(Index nodes, const ForAll& for_all) {
    Adjacency edges{parallel_fill<std::int64_t>(nodes + 2, 0)};
    const auto claim = [&](Index at) {
      return std::atomic_ref(edges.starts[at]).fetch_add(1, std::memory_order_relaxed);
    };
    for_all([&](RowId node, RowId, double) { claim(node + 2); });
    edges.make_room();
    for_all([&](RowId node, RowId neighbor, double weight) {
      const Index at = claim(node + 1);
      edges.neighbors[at] = neighbor;
      edges.weights[at] = weight;
    });
    edges.starts.pop_back();
    return edges;
  }

  void sort_neighbors() {
    parallel_blocks(nodes(), block_for(16 * per_node()), [&](Index begin, Index end) {
      std::vector<std::pair<RowId, double>> row;
      for (Index node = begin; node < end; ++node, row.clear()) {
        for_each(node, [&](RowId neighbor, double weight) { row.emplace_back(neighbor, weight); });
        std::ranges::sort(row, {}, &std::pair<RowId, double>::first);
        for (Index at = starts[node]; const auto& edge : row)
          std::tie(neighbors[at], weights[at]) = edge, ++at;
      }
    });
  }

  // Turns the counts in `starts` into offsets.
  void make_room() {
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    neighbors.resize(starts.back());
    weights.resize(starts.back());
  }

  Index nodes() const { return std::ssize(starts) - 1; }
  Index size() const { return starts.back(); }
  Index per_node() const { return size() / nodes() + 1; }

  // Calls visit(neighbor, weight) for each edge of a node.
  template <class Visit>
  void for_each(Index node, Visit visit) const {
    for (Index at = starts[node], end = starts[node + 1]; at < end; ++at)
      visit(neighbors[at], weights[at]);
  }
};

}  // namespace bosket
