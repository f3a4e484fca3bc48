#include "graph/edge.hpp"

#include "runtime/sort.hpp"

namespace bosket {

// The weights' leading bits nearly sort the edges, and leave short runs to finish.
void sort_edges(Edges& edges) {
  const auto leading = [](const Edge& edge) {
    return static_cast<std::int32_t>((sort_key(edge.weight) >> 32) ^ 0x80000000u);
  };
  parallel_sort(edges, leading);
  const Index count = std::ssize(edges);
  const Buffer<Index> starts = parallel_select<Index>(
      count, [&](Index at) { return at == 0 || leading(edges[at]) != leading(edges[at - 1]); });
  parallel_each(std::ssize(starts), [&](Index run) {
    const std::span tied(edges.data() + starts[run],
                         edges.data() + (run + 1 < std::ssize(starts) ? starts[run + 1] : count));
    if (std::ssize(tied) < light_block) return std::sort(tied.begin(), tied.end());
    Edges many(tied.begin(), tied.end());
    parallel_sort(many, [](const Edge& edge) { return edge.high; });
    parallel_sort(many, [](const Edge& edge) { return edge.low; });
    parallel_sort(many, [](const Edge& edge) { return edge.weight; });
    std::ranges::copy(many, tied.begin());
  });
}

}  // namespace bosket
