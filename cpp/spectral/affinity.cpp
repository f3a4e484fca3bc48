#include "spectral/affinity.hpp"

#include "kernels/table.hpp"
#include "metric/pairwise.hpp"

namespace bosket {

void gaussian_affinities(const Metric& metric, double gamma, double* out) {
  pairwise_distances(metric, metric, out);
  parallel_blocks(metric.size() * metric.size(), light_block, [&](Index begin, Index end) {
    kernels().gaussian_affinities({out + begin, out + end}, gamma);
  });
}

Adjacency symmetrized(Index nodes, Index count, const RowId* columns, Weights values) {
  Adjacency both = Adjacency::gather(nodes, [&](auto visit) {
    parallel_each(nodes, block_for(16 * count), [&](Index node) {
      for (Index at = node * count; at < (node + 1) * count; ++at) {
        visit(node, columns[at], values[at]);
        visit(columns[at], node, values[at]);
      }
    });
  });
  both.sort_neighbors();
  return Adjacency::assemble(nodes, 8 * count, [&](Index node, auto emit) {
    for (Index at = both.starts[node], end = both.starts[node + 1]; at < end; ++at) {
      const bool mutual = at + 1 < end && both.neighbors[at + 1] == both.neighbors[at];
      const double weight = both.weights[at];
      at += mutual;
      emit(both.neighbors[at], (weight + mutual * both.weights[at]) / 2);
    }
  });
}

}  // namespace bosket
