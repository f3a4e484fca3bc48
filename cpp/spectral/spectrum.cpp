#include "spectral/spectrum.hpp"

#include <stdexcept>

#include "graph/concurrent_union_find.hpp"
#include "kernels/table.hpp"

namespace bosket {
namespace {

// The entries of the affinities that count.
class Graph {
 public:
  explicit Graph(const Affinities& affinities)
      : dense_(std::get_if<DenseRows>(&affinities)), sparse_(std::get_if<SparseRows>(&affinities)) {
    const Reals values = dense_ ? dense_->values : sparse_->values;
    const auto part = [&](Index begin, Index end) {
      const double largest = kernels().largest_magnitude(values, begin, end);
      if (std::isfinite(largest)) return largest;
      throw std::domain_error("An affinity is not finite. The callable must return finite values.");
    };
    const double largest = parallel_reduce(entries(), 16 * light_block, part, keep_greatest);
    least_ = std::max(1e-250 * largest, 1e-300);
  }

  Index size() const { return dense_ ? dense_->rows : sparse_->rows; }
  Index entries() const { return dense_ ? size() * size() : sparse_->starts[size()]; }
  Index per_node() const { return entries() / size() + 1; }

  [[gnu::always_inline]] void prefetch(RowId node) const {
    if (!sparse_) return;
    const Index first = sparse_->starts[node];
    __builtin_prefetch(sparse_->indices + first);
    const auto* values =
        static_cast<const char*>(sparse_->values.data) + first * (sparse_->values.single ? 4 : 8);
    for (const Index line : {0, 64}) __builtin_prefetch(values + line);
  }

  template <class Visit>
  void for_each(RowId node, Visit visit) const {
    const auto offer = [&](RowId other, double weight) {
      if (weight >= least_ && other != node) visit(other, weight);
    };
    if (sparse_) return sparse_->for_each(node, offer);
    dense_->values.visit([&, count = size()](const auto* values) {
      for (RowId other = 0; other < count; ++other) offer(other, values[node * count + other]);
    });
  }

 private:
  const DenseRows* dense_;
  const SparseRows* sparse_;
  double least_;
};

// The nodes in the order of a breadth-first search, which keeps neighbours close in memory.
struct Components {
  explicit Components(const Graph& graph) : place_of(graph.size()) {
    // A node is claimed by the first of its neighbours in the order, so threads leave no trace.
    Buffer<RowId> parents = parallel_fill(graph.size(), INT32_MAX);
    const Index block = block_for(32 * graph.per_node());
    order.reserve(graph.size());
    for (RowId seed = 0; seed < graph.size(); ++seed) {
      if (parents[seed] != INT32_MAX) continue;
      const Index first = std::ssize(order);
      parents[seed] = -1;
      order.push_back(seed);
      for (Index level = first; level < std::ssize(order) && std::ssize(order) < graph.size();) {
        const Index count = std::ssize(order) - level;
        std::vector<std::vector<std::pair<RowId, RowId>>> claims(divide_up(count, block));
        parallel_blocks(count, block, [&](Index begin, Index end) {
          std::vector<std::pair<RowId, RowId>> own;
          for (RowId at = level + begin; at < level + end; ++at) {
            graph.prefetch(order[std::min<Index>(at + 8, level + count - 1)]);
            graph.for_each(order[at], [&](RowId node, double) {
              if (lower_atomically(parents[node], at)) own.emplace_back(node, at);
            });
          }
          claims[begin / block] = std::move(own);
        });
        for (const auto& own : claims) {
          for (const auto& [node, parent] : own) {
            if (parents[node] == parent) order.push_back(node);
          }
        }
        level += count;
      }
      parts.push_back(RowIds(order).subspan(first));
    }
    parallel_each(graph.size(), [&](Index at) { place_of[order[at]] = static_cast<RowId>(at); });
    std::ranges::stable_sort(parts, std::greater(), &RowIds::size);
  }

  Buffer<RowId> order;
  Buffer<RowId> place_of;
  std::vector<RowIds> parts;  // the larger first
};

double volume(const Graph& graph, RowIds nodes) {
  return parallel_sum(std::ssize(nodes), block_for(graph.per_node()), [&](Index at) {
    double degree = 0;
    graph.for_each(nodes[at], [&](RowId, double weight) { degree += weight; });
    return degree;
  });
}

// An entry u of a node with a tiny degree d hardly shows in the norm, where it weighs sqrt(d), so
// it may be mere rounding. Its neighbours tell what it is: (1 - lambda) d u = W u.
void restore_faint_nodes(const Laplacian& laplacian, Eigenpairs& pairs) {
  const Vector& degrees = laplacian.degrees();
  const Buffer<RowId> faint = parallel_select(
      degrees.size(),
      [&, limit = 1e-16 * degrees.maxCoeff()](Index node) { return degrees[node] < limit; });
  parallel_for(pairs.values.size(), [&](Index column) {
    auto vector = pairs.vectors.col(column);
    std::vector<RowId> lost;
    std::ranges::copy_if(faint, std::back_inserter(lost), [&](RowId node) {
      return std::abs(vector[node]) * std::sqrt(degrees[node]) < 1e-6;
    });
    vector(lost).setZero();
    Vector sums(lost.size());
    for (int sweep = 0; sweep < 4 && std::abs(1 - pairs.values[column]) > 0.01; ++sweep) {
      checkpoint();
      sums.setZero();
      for (Index at = 0; at < sums.size(); ++at) {
        laplacian.edges().for_each(
            lost[at], [&](RowId other, double weight) { sums[at] += weight * vector[other]; });
      }
      vector(lost) = sums.cwiseQuotient(degrees(lost)) / (1 - pairs.values[column]);
    }
  });
}

// `unit` is a power of two that brings the component's weights near 1.
Eigenpairs solve_component(const Graph& graph, RowIds nodes, RowIds place_of, double unit,
                           bool normalized, Index count, Random random,
                           const SolverOptions& options) {
  const Index size = std::ssize(nodes);
  const auto list = [&, first = place_of[nodes[0]]](Index at, auto emit) {
    graph.for_each(nodes[at], [&](RowId other, double weight) {
      emit(place_of[other] - first, weight * unit);
    });
  };
  const Laplacian laplacian(Adjacency::assemble(size, 4 * graph.per_node(), list),
                            Vector::Ones(normalized ? 0 : size));
  Eigenpairs pairs = size < tuning::iterative_eigensolver || size <= 5 * block_width(count)
                         ? laplacian.all_pairs()
                         : lobpcg(laplacian, count, random, options);
  pairs.values.conservativeResize(count);
  pairs.vectors.conservativeResize(size, count);
  pairs.values = (pairs.values.array() > laplacian.resolution()).select(pairs.values, 0);
  if (normalized) {
    restore_faint_nodes(laplacian, pairs);
    pairs.vectors *= std::sqrt(unit);
  } else {
    pairs.values /= unit;
  }
  return pairs;
}

}  // namespace

Spectrum lowest_spectrum(const Affinities& affinities, bool normalized, Index count, Random random,
                         const SolverOptions& options) {
  const Graph graph(affinities);
  const Components components(graph);
  const std::vector<RowIds>& parts = components.parts;
  const Index isolated = normalized ? std::ranges::count(parts, 1U, &RowIds::size) : 0;
  const Index joined = std::ssize(parts) - isolated;
  const Index constants = std::min(joined, count), wanted = count - constants;
  Spectrum spectrum{
      {Vector::Zero(count), Matrix::Zero(graph.size(), count)}, std::ssize(parts), isolated};

  std::vector<Eigenpairs> solved(constants);
  std::vector<std::tuple<double, Index, Index>> offers;  // value, component, column
  for (Index part = 0; part < constants; ++part) {
    const Index size = std::ssize(parts[part]);
    const double total = size > 1 ? volume(graph, parts[part]) : 1;
    const double constant = 1 / std::sqrt(normalized ? total : static_cast<double>(size));
    for (const RowId node : parts[part]) spectrum.vectors(node, part) = constant;
    if (wanted == 0 || size == 1) continue;

    const double unit = std::ldexp(1.0, -std::ilogb(total / static_cast<double>(size)));
    solved[part] = solve_component(graph, parts[part], components.place_of, unit, normalized,
                                   std::min(wanted, size - 1), random.stream(part), options);
    spectrum.converged &= solved[part].converged;
    for (Index column = 0; const double value : solved[part].values)
      offers.emplace_back(value, part, column++);
  }

  for (Index part = joined; part < joined + std::min(isolated, wanted); ++part) {
    solved.push_back({Vector::Ones(1), Matrix::Ones(1, 1)});
    offers.emplace_back(1.0, part, 0);
  }

  std::ranges::sort(offers);
  for (Index at = 0; at < wanted; ++at) {
    checkpoint();
    const auto [value, part, column] = offers[at];
    spectrum.values[constants + at] = value;
    for (Index position = 0; const RowId node : parts[part]) {
      spectrum.vectors(node, constants + at) = solved[part].vectors(position++, column);
    }
  }
  return spectrum;
}

Edges links_between_components(const Affinities& affinities, const Edges& spanning_tree) {
  const Graph graph(affinities);
  const Components components(graph);
  ConcurrentUnionFind sets(graph.size());
  for (const RowIds nodes : components.parts) {
    for (const RowId node : nodes) sets.join(nodes[0], node);
  }
  Edges links;
  serial_each(std::ssize(spanning_tree), [&](Index at) {
    const Edge& edge = spanning_tree[at];
    if (edge.weight < infinity && sets.join(edge.low, edge.high)) links.push_back(edge);
  });
  return links;
}

}  // namespace bosket
