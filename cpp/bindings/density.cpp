#include "bindings/runtime.hpp"
#include "density/dbscan/core_labels.hpp"
#include "density/dbscan/dbscan.hpp"
#include "density/hdbscan/hdbscan.hpp"
#include "density/optics/optics.hpp"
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
auto run_dbscan(const Data& data, double eps, double min_samples, const OptionalWeights& weights) {
  DbscanResult found = dbscan(data, {eps, min_samples, weights_of(weights, count_rows(data))});
  return fields(found.labels, found.core_rows);
}

template <class Data>
auto run_optics(const Data& data, Index min_samples, double max_eps, Index max_edges) {
  require(min_samples >= 1 && min_samples <= count_rows(data), "Expected min_samples rows.");
  OpticsResult found = optics(data, {min_samples, max_eps, max_edges});
  return fields(found.ordering, found.core_distances, found.reachability, found.predecessors);
}

template <class Data>
auto run_hdbscan(const Data& data, Index min_samples, double alpha, Index min_cluster_size,
                 Index max_cluster_size, double epsilon, bool select_leaves,
                 bool allow_single_cluster) {
  require(min_samples >= 1 && min_samples <= count_rows(data), "Expected min_samples rows.");
  require(min_cluster_size >= 2, "Expected clusters of two rows or more.");
  auto found = hdbscan(
      spanning_tree(data, {min_samples, alpha}).edges,
      {min_cluster_size, max_cluster_size, epsilon, select_leaves, allow_single_cluster, alpha});
  return fields(found.labels, found.probabilities, found.outlier_scores, found.reaches,
                found.linkage);
}

template <class Data>
void bind_methods(py::module_& module) {
  module.def("dbscan", run_dbscan<Data>, "data"_a, "eps"_a, "min_samples"_a, "weights"_a, computes);
  module.def("optics", run_optics<Data>, "data"_a, "min_samples"_a, "max_eps"_a, "max_edges"_a,
             computes);
  module.def("hdbscan", run_hdbscan<Data>, "data"_a, "min_samples"_a, "alpha"_a,
             "min_cluster_size"_a, "max_cluster_size"_a, "epsilon"_a, "select_leaves"_a,
             "allow_single_cluster"_a, computes);
}

auto run_xi(const Array<double>& plot, const Array<Index>& predecessors, double xi,
            Index min_samples, Index min_cluster_size, bool correct) {
  require(plot.size() == predecessors.size(), "Expected one predecessor for each position.");
  return xi_clusters(span_of(plot), span_of(predecessors),
                     {xi, min_samples, min_cluster_size, correct});
}

auto labels_within(const SparseRows& graph, double eps, const Array<Label>& labels) {
  require(labels.size() == graph.columns, "Expected one label for each column.");
  return lowest_labels_within(graph, eps, labels.data());
}

auto predictor_of(const Metric& cores, const Array<Label>& labels) {
  require(labels.size() == cores.size() && cores.size() > 0, "Expected a label for each core.");
  return compute([&] { return std::make_unique<DbscanPredictor>(cores, labels.data()); });
}

auto predict(const DbscanPredictor& self, const Metric& rows, double eps) {
  require(rows.accepts(self.cores()), "The rows do not match the training rows.");
  return self.predict(rows, eps);
}

}  // namespace

void bind_density(py::module_& module) {
  bind_methods<Metric>(module);
  bind_methods<SparseRows>(module);
  module.def("xi_clusters", run_xi, "plot"_a, "predecessors"_a, "xi"_a, "min_samples"_a,
             "min_cluster_size"_a, "predecessor_correction"_a, computes);
  module.def("lowest_labels_within", labels_within, "graph"_a, "eps"_a, "labels"_a, computes);
  py::class_<DbscanPredictor>(module, "DbscanPredictor")
      .def(py::init(&predictor_of), "cores"_a, "labels"_a, py::keep_alive<1, 2>())
      .def("predict", predict, "rows"_a, "eps"_a, computes);
}

}  // namespace bosket
