#include "graph/contraction.hpp"

#include "graph/tally.hpp"

namespace bosket {

Adjacency contract(const SparseRows& graph, std::span<const Label> labels, Loops loops) {
  const Index count = std::ranges::max(labels) + 1,
              block = block_for(8 * edge_count(graph) / count);
  Buffer<RowId> members(graph.rows);
  const auto starts = counting_sort(
      graph.rows, count, [&](Index node) { return labels[node]; },
      [&](Index node, Index place) { members[place] = node; });
  std::vector<Buffer<RowId>> neighbors(divide_up(count, block));
  std::vector<Buffer<double>> weights(neighbors.size());
  Buffer<std::int64_t> ends(count + 1, 0);
  struct Scratch {
    explicit Scratch(Index size) : links(size), is_met(size, false), met(size + 1) {}
    Tally links;
    Buffer<char> is_met;
    Buffer<Label> met;
  };
  PerThread<Scratch> scratch;
  parallel_each(count, block, [&](Index label) {
    Scratch& own = scratch.local(count);
    char* const is_met = own.is_met.data();
    Label* last_met = own.met.data();
    serial_each(starts[label + 1] - starts[label], [&](Index step) {
      const Index at = starts[label] + step, last = graph.rows - 1;
      prefetch_edges(graph, members[std::min(at + 4, last)], members[std::min(at + 8, last)]);
      const auto terms = own.links.add(graph, members[at], [&](RowId other, double weight) {
        return Tally::Term{labels[other], weight};
      });
      if (terms.size() > 1024) checkpoint();
      Label* next = last_met;
      for (const auto [other, _] : terms)
        *next = other, next += !std::exchange(is_met[other], true);
      last_met = next;
    });
    for (const Label other : std::span(own.met.data(), last_met)) {
      is_met[other] = false;
      const double weight = std::exchange(own.links[other], 0);
      if (weight == 0 || (other == label && loops == Loops::dropped)) continue;
      neighbors[label / block].push_back(other);
      weights[label / block].push_back(weight);
      ++ends[label + 1];
    }
  });
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  return {std::move(ends), concatenate(std::move(neighbors)), concatenate(std::move(weights))};
}

}  // namespace bosket
