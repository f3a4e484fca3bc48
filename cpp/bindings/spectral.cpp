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

py::tuple symmetrize(const Array<RowId>& neighbors, const OptionalWeights& array) {
  require(neighbors.ndim() == 2 && neighbors.size() > 0, "Expected neighbours for each row.");
  const Index nodes = neighbors.shape(0), count = neighbors.shape(1);
  const auto [least, greatest] = std::ranges::minmax(span_of(neighbors));
  require(least >= 0 && greatest < nodes, "Expected row numbers.");
  const Weights weights = weights_of(array, neighbors.size());
  Adjacency edges =
      compute([&, rows = neighbors.data()] { return symmetrized(nodes, count, rows, weights); });
  return py::make_tuple(to_numpy(std::move(edges.weights)), to_numpy(std::move(edges.neighbors)),
                        to_numpy(std::move(edges.starts)));
}

py::tuple spectrum_of(const py::object& matrix, bool normalized, Index count, std::uint64_t seed,
                      double tolerance, Index max_iter) {
  const Affinities affinities = py::isinstance<SparseRows>(matrix)
                                    ? Affinities(matrix.cast<SparseRows>())
                                    : Affinities(dense_rows_of(matrix.cast<py::array>()));
  const auto suits = [&](const auto& rows) {
    return rows.rows == rows.columns && count <= rows.rows;
  };
  require(count > 0 && max_iter > 0 && std::visit(suits, affinities),
          "Expected a square matrix with a row for each eigenvector.");
  Spectrum spectrum = compute([&] {
    return lowest_spectrum(affinities, normalized, count, Random(seed), {tolerance, max_iter});
  });
  return py::make_tuple(to_numpy(std::move(spectrum.values)), to_numpy(std::move(spectrum.vectors)),
                        spectrum.components, spectrum.converged, spectrum.isolated);
}

template <class Distances>
py::tuple links_of(const SparseRows& affinities, const Distances& distances, Index rows) {
  require(affinities.rows == rows && affinities.columns == rows, "Expected a graph of the rows.");
  const Edges links = compute(
      [&] { return links_between_components(affinities, spanning_tree(distances, {}).edges); });
  const auto column = [&]<class T>(T Edge::* field) {
    Buffer<T> values(links.size());
    std::ranges::transform(links, values.begin(), field);
    return to_numpy(std::move(values));
  };
  return py::make_tuple(column(&Edge::low), column(&Edge::high), column(&Edge::weight));
}

py::tuple links_among(const SparseRows& affinities, const py::object& distances) {
  if (!py::isinstance<SparseRows>(distances)) {
    const auto& metric = distances.cast<const Metric&>();
    return links_of(affinities, metric, metric.size());
  }
  const auto& stored = distances.cast<const SparseRows&>();
  require(stored.rows == stored.columns, "Expected a square matrix.");
  return links_of(affinities, stored, stored.rows);
}

}  // namespace

void bind_spectral(py::module_& module) {
  module.def("gaussian_affinities", gaussian_graph, "metric"_a, "gamma"_a);
  module.def("symmetrize", symmetrize, "neighbors"_a, "weights"_a);
  module.def("links_between_components", links_among, "affinities"_a, "distances"_a);
  module.def("lowest_spectrum", spectrum_of, "affinities"_a, "normalized"_a, "count"_a, "seed"_a,
             "tolerance"_a, "max_iter"_a);
}

}  // namespace bosket
