#include "bindings/runtime.hpp"
#include "graph/spanning_tree.hpp"
#include "spectral/affinity.hpp"
#include "spectral/spectrum.hpp"

namespace bosket {
namespace {

py::array gaussian_graph(const Metric& metric, double gamma) {
  Array<double> out({metric.size(), metric.size()});
  compute([&, values = out.mutable_data()] { gaussian_affinities(metric, gamma, values); });
  return out;
}

auto symmetrize(const Array<RowId>& neighbors, const OptionalWeights& weights) {
  require(neighbors.ndim() == 2 && neighbors.size() > 0 && all_below(neighbors, neighbors.shape(0)),
          "Expected neighbours for each row.");
  Adjacency edges = symmetrized(neighbors.shape(0), neighbors.shape(1), neighbors.data(),
                                weights_of(weights, neighbors.size()));
  return fields(edges.weights, edges.neighbors, edges.starts);
}

template <class Rows>
auto spectrum_of(const Rows& affinities, bool normalized, Index count, Random random,
                 double tolerance, Index max_iter) {
  require(count > 0 && max_iter > 0 && affinities.rows == affinities.columns &&
              count <= affinities.rows,
          "Expected a square matrix with a row for each eigenvector.");
  Spectrum found = lowest_spectrum(affinities, normalized, count, random, {tolerance, max_iter});
  return fields(found.values, found.vectors, found.components, found.converged, found.isolated);
}

auto links_of(const SparseRows& affinities, const Edges& tree) {
  require(affinities.rows == std::ssize(tree) + 1 && affinities.columns == affinities.rows,
          "Expected a graph of the rows.");
  Buffer<RowId> lows, highs;
  Buffer<double> lengths;
  for (const Edge& link : links_between_components(affinities, tree)) {
    lows.push_back(link.low), highs.push_back(link.high), lengths.push_back(link.weight);
  }
  return fields(lows, highs, lengths);
}

template <class Distances>
auto links_among(const SparseRows& affinities, const Distances& distances) {
  if constexpr (std::is_same_v<Distances, SparseRows>)
    require(distances.rows == distances.columns, "Expected a square matrix.");
  return links_of(affinities, spanning_tree(distances, {}).edges);
}

template <class Rows, class Distances>
void bind_for(py::module_& module) {
  module.def("lowest_spectrum", spectrum_of<Rows>, "affinities"_a, "normalized"_a, "count"_a,
             "seed"_a, "tolerance"_a, "max_iter"_a, computes);
  module.def("links_between_components", links_among<Distances>, "affinities"_a, "distances"_a,
             computes);
}

}  // namespace

void bind_spectral(py::module_& module) {
  module.def("gaussian_affinities", gaussian_graph, "metric"_a, "gamma"_a);
  module.def("symmetrize", symmetrize, "neighbors"_a, "weights"_a, computes);
  bind_for<DenseRows, Metric>(module);
  bind_for<SparseRows, SparseRows>(module);
}

}  // namespace bosket
