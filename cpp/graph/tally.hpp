#pragma once

#include "runtime/buffer.hpp"

namespace bosket {

// Where nodes are visited out of order, their edges are asked for ahead of time.
[[gnu::always_inline]] inline void prefetch_edges(const SparseRows& graph, RowId soon,
                                                  RowId later) {
  __builtin_prefetch(graph.starts + later);
  const Index first = graph.starts[soon],
              last = std::min<Index>(graph.starts[soon + 1], first + 64);
  for (Index at = first; at < last + 15; at += 16) __builtin_prefetch(graph.indices + at);
  for (Index at = first; at < last + 7; at += 8)
    __builtin_prefetch(static_cast<const double*>(graph.values.data) + at);
}

// Sums of edge weights by label. All labels are looked up before any sum is touched, so that the
// cache misses overlap.
class Tally {
 public:
  struct Term {
    Label label;
    double weight;
  };

  explicit Tally(Index labels) : sums_(labels, 0.0) {}

  // Adds term_of(neighbor, weight) for each edge of a node. Returns the terms, until the next call.
  template <class TermOf>
  std::span<const Term> add(const SparseRows& graph, RowId node, TermOf term_of) {
    Term* const first = room_for(terms_, graph.starts[node + 1] - graph.starts[node]);
    Term* last = first;
    graph.for_each(node, [&](RowId other, double weight) { *last++ = term_of(other, weight); });
    for (const Term term : std::span(first, last)) sums_[term.label] += term.weight;
    return {first, last};
  }

  double& operator[](Label label) { return sums_[label]; }
  void clear(std::span<const Term> terms) {
    for (const Term term : terms) sums_[term.label] = 0;
  }

 private:
  Buffer<double> sums_;
  Buffer<Term> terms_;
};

}  // namespace bosket
