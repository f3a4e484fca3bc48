#include "spectral/leiden/leiden.hpp"

#include "graph/labels.hpp"
#include "runtime/sampling.hpp"

namespace bosket {
namespace {

// A move must gain this share of the node's degree, which rounding cannot. So moves never cycle.
constexpr double least_gain = 1e-12;

Index edge_count(const SparseRows& graph) { return graph.starts[graph.rows]; }

SparseRows view_of(const Adjacency& graph) {
  return {graph.starts.data(),
          graph.neighbors.data(),
          {.data = graph.weights.data(), .single = false},
          graph.nodes(),
          graph.nodes()};
}

// Nodes are visited in random order, so their edges are asked for ahead of time.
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

// A graph under modularity: joining two sets gains their link less `price` times their volumes.
class Network {
 public:
  Network(const SparseRows& graph, double resolution) : graph_(graph), degrees_(graph.rows, 0.0) {
    parallel_each(graph.rows, block_for(edge_count(graph) / graph.rows), [&](Index node) {
      double sum = 0;
      graph.for_each(node, [&](RowId, double weight) { sum += weight; });
      degrees_[node] = sum;
    });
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
  for (SparseRows graph = whole;; graph = view_of(aggregated)) {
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
  const Index count = std::ranges::max(labels) + 1,
              block = block_for(8 * edge_count(graph) / count);
  Buffer<RowId> members(graph.rows);
  const auto starts = counting_sort(
      graph.rows, count, [&](Index node) { return labels[node]; },
      [&](Index node, Index place) { members[place] = node; });
  std::vector<Buffer<RowId>> neighbors(divide_up(count, block));
  std::vector<Buffer<double>> weights(neighbors.size());
  Buffer<std::int64_t> ends(count + 1, 0);
  PerThread<Tally> tallies;
  PerThread<Buffer<Label>> lists;
  parallel_each(count, block, [&](Index label) {
    Tally& links = tallies.local(count);
    Buffer<Label>& met = lists.local();  // with repeats
    met.clear();
    serial_each(starts[label + 1] - starts[label], [&](Index step) {
      const Index at = starts[label] + step, last = graph.rows - 1;
      prefetch_edges(graph, members[std::min(at + 4, last)], members[std::min(at + 8, last)]);
      const auto term_of = [&](RowId other, double weight) {
        return Tally::Term{labels[other], weight};
      };
      const auto terms = links.add(graph, members[at], term_of);
      met.resize(met.size() + terms.size());
      std::ranges::transform(terms, met.end() - std::ssize(terms), &Tally::Term::label);
    });
    for (const Label other : met) {
      if (links[other] == 0) continue;
      neighbors[label / block].push_back(other);
      weights[label / block].push_back(std::exchange(links[other], 0));
      ++ends[label + 1];
    }
  });
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  return {std::move(ends), concatenate(std::move(neighbors)), concatenate(std::move(weights))};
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
