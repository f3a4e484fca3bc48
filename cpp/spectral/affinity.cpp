
#include "spectral/affinity.hpp"

#include "kernels/table.hpp"
#include "metric/tiles.hpp"

namespace bosket {

void gaussian_affinities(const Metric& metric, double gamma, double* out) {
  pairwise_distances(metric, metric, out);
  parallel_blocks(metric.size() * metric.size(), light_block, [&](Index begin, Index end) {
    kernels().gaussian_affinities({out + begin, out + end}, gamma);
  });
}

Adjacency symmetrized(Index nodes, Index count, const RowId* columns, Weights values) {
  const Adjacency incoming = Adjacency::of_arcs(nodes, nodes * count, [&](std::uint64_t at) {
    return Adjacency::Arc{columns[at], static_cast<RowId>(at / count), values[at]};
  });
  // Each row's columns, ascending, with their positions in the row.
  Buffer<std::uint64_t> outgoing(nodes * count);
  parallel_each(nodes, block_for(16 * count), [&](Index node) {
    std::uint64_t* own = &outgoing[node * count];
    for (Index at = 0; at < count; ++at) own[at] = Index{columns[node * count + at]} << 32 | at;
    std::sort(own, own + count);
  });
  return Adjacency::assemble(nodes, 8 * count, [&](Index node, auto emit) {
    Index in = incoming.starts[node];
    const Index end = incoming.starts[node + 1];
    for (const std::uint64_t entry : std::span(&outgoing[node * count], count)) {
      const auto neighbor = static_cast<RowId>(entry >> 32);
      for (; in < end && incoming.neighbors[in] < neighbor; ++in)
        emit(incoming.neighbors[in], incoming.weights[in] / 2);
      const double back =
          in < end && incoming.neighbors[in] == neighbor ? incoming.weights[in++] : 0;
      emit(neighbor, (values[node * count + static_cast<std::uint32_t>(entry)] + back) / 2);
    }
    for (; in < end; ++in) emit(incoming.neighbors[in], incoming.weights[in] / 2);
  });
}

}  // namespace bosket
