#pragma once

#include "runtime/sort.hpp"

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
    std::partial_sum(edges.starts.begin(), edges.starts.end(), edges.starts.begin());
    edges.neighbors.resize(edges.size());
    edges.weights.resize(edges.size());
    parallel_each(nodes, block_for(cost), [&](Index node) {
      list(node, [&, at = edges.starts[node]](RowId neighbor, double weight) mutable {
        edges.neighbors[at] = neighbor;
        edges.weights[at++] = weight;
      });
    });
    return edges;
  }

  struct Arc {
    RowId node;
    RowId neighbor;
    double weight;
  };

  // Sorts arc_at(0) to arc_at(count - 1) to their nodes, where they keep their order: first into
  // buckets of nodes, and then each bucket within the cache.
  template <class ArcAt>
  static Adjacency of_arcs(Index nodes, Index count, const ArcAt& arc_at) {
    const int shift = std::max<int>(std::bit_width<std::size_t>(nodes / 512), 6);
    Buffer<Arc> arcs(count);
    const auto buckets = counting_sort(
        count, divide_up(nodes, 1 << shift), [&](Index at) { return arc_at(at).node >> shift; },
        [&](Index at, Index position) { arcs[position] = arc_at(at); });
    Adjacency edges{Buffer<std::int64_t>(nodes + 1), Buffer<RowId>(count), Buffer<double>(count)};
    parallel_blocks(nodes, 1 << shift, [&](Index first, Index last) {
      const Index begin = buckets[first >> shift];
      const Arc* own = arcs.data() + begin;
      const auto put = [&](Index at, Index position) {
        edges.neighbors[begin + position] = own[at].neighbor;
        edges.weights[begin + position] = own[at].weight;
      };
      const auto starts = counting_sort(
          buckets[(first >> shift) + 1] - begin, last - first,
          [&](Index at) { return own[at].node - first; }, put);
      for (Index node = first; node < last; ++node)
        edges.starts[node] = begin + starts[node - first];
    });
    edges.starts.back() = count;
    return edges;
  }

  Index nodes() const { return std::ssize(starts) - 1; }
  Index size() const { return starts.back(); }
  Index per_node() const { return size() / nodes() + 1; }
  SparseRows view() const {
    return {starts.data(), neighbors.data(), {weights.data()}, nodes(), nodes()};
  }

  // Calls visit(neighbor, weight) for each edge of a node.
  template <class Visit>
  void for_each(Index node, Visit visit) const {
    const Index end = starts[node + 1];
    for (Index at = starts[node]; at < end; ++at) visit(neighbors[at], weights[at]);
  }
};

inline Index edge_count(const SparseRows& graph) { return graph.starts[graph.rows]; }

enum class Loops { kept, dropped };

// The sum of each node's weights, in their order.
inline Buffer<double> degrees_of(const SparseRows& graph, Loops loops) {
  Buffer<double> degrees(graph.rows);
  parallel_each(graph.rows, block_for(edge_count(graph) / graph.rows + 1), [&](Index node) {
    double sum = 0;
    graph.for_each(node, [&](RowId other, double weight) {
      if (loops == Loops::kept || other != node) sum += weight;
    });
    degrees[node] = sum;
  });
  return degrees;
}

}  // namespace bosket
