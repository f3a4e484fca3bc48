#include "bindings/runtime.hpp"
#include "density/dbscan/core_labels.hpp"
#include "density/dbscan/dbscan.hpp"
#include "density/hdbscan/hdbscan.hpp"
#include "density/optics/optics.hpp"
#include "density/optics/xi.hpp"
#include "graph/spanning_tree.hpp"

namespace bosket {
namespace {

// Each method takes a Metric, or a SparseRows of distances among the rows.

Index count_rows(const Metric& metric) {
  require(metric.accepts(metric), "Expected distances among the rows.");
  return metric.size();
}

Index count_rows(const SparseRows& graph) {
  require(graph.rows == graph.columns, "Expected a square matrix.");
  return graph.rows;
}

template <class Data>
py::tuple run_dbscan(const Data& data, double eps, double min_samples,
                     const OptionalWeights& weights) {
  const DbscanOptions options{eps, min_samples, weights_of(weights, count_rows(data))};
  DbscanResult result = compute([&] { return dbscan(data, options); });
  return py::make_tuple(to_numpy(std::move(result.labels)), to_numpy(std::move(result.core_rows)));
}

template <class Data>
py::tuple run_optics(const Data& data, Index min_samples, double max_eps, Index max_edges) {
  require(min_samples >= 1 && min_samples <= count_rows(data), "Expected min_samples rows.");
  OpticsResult result = compute([&] { return optics(data, {min_samples, max_eps, max_edges}); });
  return py::make_tuple(
      to_numpy(std::move(result.ordering)), to_numpy(std::move(result.core_distances)),
      to_numpy(std::move(result.reachability)), to_numpy(std::move(result.predecessors)));
}

template <class Data>
py::tuple run_hdbscan(const Data& data, Index min_samples, double alpha, Index min_cluster_size,
                      Index max_cluster_size, double epsilon, bool select_leaves,
                      bool allow_single_cluster) {
  require(min_samples >= 1 && min_samples <= count_rows(data), "Expected min_samples rows.");
  const HdbscanOptions options{min_cluster_size, max_cluster_size,     epsilon,
                               select_leaves,    allow_single_cluster, alpha};
  HdbscanResult result =
      compute([&] { return hdbscan(spanning_tree(data, {min_samples, alpha}).edges, options); });
  return py::make_tuple(to_numpy(std::move(result.labels)),
                        to_numpy(std::move(result.probabilities)),
                        to_numpy(std::move(result.outlier_scores)),
                        to_numpy(std::move(result.reaches)), to_numpy(std::move(result.linkage)));
}

template <class Data>
void bind_methods(py::module_& module) {
  module.def("dbscan", run_dbscan<Data>, "data"_a, "eps"_a, "min_samples"_a, "weights"_a);
  module.def("optics", run_optics<Data>, "data"_a, "min_samples"_a, "max_eps"_a, "max_edges"_a);
  module.def("hdbscan", run_hdbscan<Data>, "data"_a, "min_samples"_a, "alpha"_a,
             "min_cluster_size"_a, "max_cluster_size"_a, "epsilon"_a, "select_leaves"_a,
             "allow_single_cluster"_a);
}

py::array run_xi(const Array<double>& plot, const Array<Index>& predecessors, double xi,
                 Index min_samples, Index min_cluster_size, bool predecessor_correction) {
  require(plot.size() == predecessors.size(), "Expected one predecessor for each place.");
  const XiOptions options{xi, min_samples, min_cluster_size, predecessor_correction};
  return to_numpy(compute([&, heights = span_of(plot), places = span_of(predecessors)] {
    return xi_clusters(heights, places, options);
  }));
}

}  // namespace

void bind_density(py::module_& module) {
  bind_methods<Metric>(module);
  bind_methods<SparseRows>(module);
  module.def("xi_clusters", run_xi, "plot"_a, "predecessors"_a, "xi"_a, "min_samples"_a,
             "min_cluster_size"_a, "predecessor_correction"_a);
  module.def(
      "lowest_labels_within",
      [](const SparseRows& graph, double eps, const Array<Label>& labels) {
        require(labels.size() == graph.columns, "Expected one label for each column.");
        return to_numpy(compute([&] { return lowest_labels_within(graph, eps, labels.data()); }));
      },
      "graph"_a, "eps"_a, "labels"_a);

  py::class_<DbscanPredictor>(module, "DbscanPredictor")
      .def(
          py::init([](const Metric& cores, const Array<Label>& labels) {
            require(labels.size() == cores.size() && cores.size() > 0,
                    "Expected one label for each core row.");
            return compute([&] { return std::make_unique<DbscanPredictor>(cores, labels.data()); });
          }),
          "cores"_a, "labels"_a, py::keep_alive<1, 2>())
      .def(
          "predict",
          [](const DbscanPredictor& self, const Metric& rows, double eps) {
            require(rows.accepts(self.cores()), "The rows do not match the training rows.");
            return to_numpy(compute([&] { return self.predict(rows, eps); }));
          },
          "rows"_a, "eps"_a);
}

}  // namespace bosket
