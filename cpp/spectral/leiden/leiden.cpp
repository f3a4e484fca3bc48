#include "spectral/leiden/leiden.hpp"

#include "graph/contraction.hpp"
#include "graph/labels.hpp"
#include "graph/tally.hpp"
#include "runtime/sampling.hpp"

namespace bosket {
namespace {

// A move must gain this share of the node's degree, which rounding cannot. So moves never cycle.
constexpr double least_gain = 1e-12;

// A graph under modularity: joining two sets gains their link less `price` times their volumes.
class Network {
 public:
  Network(const SparseRows& graph, double resolution)
      : graph_(graph), degrees_(degrees_of(graph, Loops::kept)) {
    const double total = std::accumulate(degrees_.begin(), degrees_.end(), 0.0);
    price_ = total > 0 ? resolution / total : 0;
  }

  // Moves nodes to their best community, for as long as the neighbourhood of any has changed.
  void move_nodes(Buffer<Label>& communities, Random& random) const {
    const Index nodes = graph_.rows;
    Buffer<double> volumes = volumes_of(communities);
    Buffer<RowId> sizes(nodes, 0), queue = sample_distinct(nodes, nodes, random);
    for (const Label community : communities) ++sizes[community];
    Buffer<Label> unused = parallel_select(nodes, [&](Index at) { return sizes[at] == 0; });
    Buffer<char> queued(nodes, true);
    Tally links(nodes);
    for (Index head = 0, tail = nodes; head < tail; ++head) {
      if (head % 1024 == 0) checkpoint();
      const RowId node = queue[head % nodes];
      const RowId soon = queue[(head + 4) % nodes];
      prefetch_edges(graph_, soon, queue[(head + 8) % nodes]);
      __builtin_prefetch(&degrees_[soon]), __builtin_prefetch(&sizes[communities[soon]]);
      const Label own = communities[node];
      const double degree = degrees_[node];
      queued[node] = false;
      const auto terms = links.add(graph_, node, [&](RowId other, double weight) {
        return Tally::Term{communities[other], other == node ? 0 : weight};
      });
      Label best = own;
      double most = links[own] - price_ * degree * (volumes[own] - degree) + least_gain * degree;
      for (const auto [each, _] : terms) {
        const double gain = links[each] - price_ * degree * volumes[each];
        if (gain > most) best = each, most = gain;
      }
      links.clear(terms);
      if (most < 0 && sizes[own] > 1) best = unused.back(), unused.pop_back();
      if (best == own) continue;
      communities[node] = best;
      volumes[own] -= degree, volumes[best] += degree, ++sizes[best];
      if (--sizes[own] == 0) volumes[own] = 0, unused.push_back(own);
      graph_.for_each(node, [&](RowId other, double) {
        if (communities[other] != best && !std::exchange(queued[other], true))
          queue[tail++ % nodes] = other;
      });
    }
  }

  // Splits each community into connected parts: a node that is still alone joins the part that
  // gains most, if both are well connected to the rest of the community. Communities do not affect
  // each other in this, so they are refined side by side.
  Buffer<Label> refine(const Buffer<Label>& communities, Random& random) const {
    const Index nodes = graph_.rows;
    const Buffer<double> wholes = volumes_of(communities);
    Buffer<Label> parts = row_range(0, nodes);
    Buffer<double> volumes = degrees_, outward(nodes, 0.0);
    Buffer<char> alone(nodes, true);
    const auto is_inside = [&](RowId node, RowId other) -> bool {
      return (communities[other] == communities[node]) & (other != node);
    };
    const auto attach = [&](RowId node, Tally& links) {
      const double degree = degrees_[node], whole = wholes[communities[node]];
      const auto is_well_connected = [&](Label part) {
        return outward[part] >= price_ * volumes[part] * (whole - volumes[part]);
      };
      if (!alone[node] || !is_well_connected(node)) return;
      const auto terms = links.add(graph_, node, [&](RowId other, double weight) {
        const bool counts = is_inside(node, other);
        return Tally::Term{parts[node + counts * (other - node)], counts * weight};
      });
      Label best = node;
      double most = 0;
      for (const auto [each, _] : terms) {
        const double gain = links[each] - price_ * degree * volumes[each];
        if (gain > most && is_well_connected(each)) best = each, most = gain;
      }
      if (best != node) {
        parts[node] = best, alone[best] = false;
        volumes[best] += degree;
        outward[best] += outward[node] - 2 * links[best];
      }
      links.clear(terms);
    };

    const Buffer<RowId> order = sample_distinct(nodes, nodes, random);
    Buffer<RowId> members(nodes);
    const Index count = std::ranges::max(communities) + 1;
    const auto starts = counting_sort(
        nodes, count, [&](Index at) { return communities[order[at]]; },
        [&](Index at, Index place) { members[place] = order[at]; });
    PerThread<Tally> tallies;
    parallel_each(count, block_for(8 * edge_count(graph_) / count), [&](Index community) {
      const RowId* own = members.data() + starts[community];
      const Index size = starts[community + 1] - starts[community];
      serial_each(size, [&](Index at) {
        prefetch_edges(graph_, own[std::min(at + 4, size - 1)], own[std::min(at + 8, size - 1)]);
        double sum = 0;
        graph_.for_each(own[at], [&](RowId other, double weight) {
          sum += is_inside(own[at], other) * weight;
        });
        outward[own[at]] = sum;
      });
      serial_each(size, [&](Index at) {
        prefetch_edges(graph_, own[std::min(at + 4, size - 1)], own[std::min(at + 8, size - 1)]);
        attach(own[at], tallies.local(nodes));
      });
    });
    return parts;
  }

 private:
  Buffer<double> volumes_of(const Buffer<Label>& communities) const {
    Buffer<double> volumes(graph_.rows, 0.0);
    for (Index node = 0; node < graph_.rows; ++node) volumes[communities[node]] += degrees_[node];
    return volumes;
  }

  const SparseRows& graph_;
  Buffer<double> degrees_;
  double price_;
};

// Moves, refines and aggregates until no two nodes merge. The nodes left are the communities.
Buffer<Label> iterate(const SparseRows& whole, Buffer<Label> communities, double resolution,
                      Random& random) {
  Buffer<Label> node_of = row_range(0, whole.rows);
  Adjacency aggregated;
  for (SparseRows graph = whole;; graph = aggregated.view()) {
    const Network network(graph, resolution);
    network.move_nodes(communities, random);
    number_by_first_row(communities, graph.rows);
    Buffer<Label> parts = network.refine(communities, random);
    const Index count = number_by_first_row(parts, graph.rows);
    if (count == graph.rows) return node_of;
    Buffer<Label> inherited(count);
    for (Index node = 0; node < graph.rows; ++node) inherited[parts[node]] = communities[node];
    communities = std::move(inherited);
    for (Label& node : node_of) node = parts[node];
    aggregated = aggregate(graph, parts);
  }
}

}  // namespace

Buffer<Label> leiden(const SparseRows& graph, Buffer<Label> communities,
                     const LeidenOptions& options, Random random) {
  for (Index iteration = 0; iteration < options.iterations; ++iteration)
    communities = iterate(graph, std::move(communities), options.resolution, random);
  return communities;
}

Adjacency aggregate(const SparseRows& graph, std::span<const Label> labels) {
  return contract(graph, labels, Loops::kept);
}

Adjacency confine(const SparseRows& graph, std::span<const Label> labels) {
  return Adjacency::assemble(graph.rows, edge_count(graph) / graph.rows,
                             [&](Index node, auto emit) {
                               double loop = 0;
                               graph.for_each(node, [&](RowId other, double weight) {
                                 if (other != node && labels[other] == labels[node])
                                   return emit(other, weight);
                                 loop += weight;
                               });
                               if (loop > 0) emit(node, loop);
                             });
}

}  // namespace bosket
