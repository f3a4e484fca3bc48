#include "bindings/runtime.hpp"
#include "density/dbscan/core_labels.hpp"
#include "density/dbscan/dbscan.hpp"
#include "density/hdbscan/hdbscan.hpp"
#include "density/hdbscan/weighted_tree.hpp"
#include "density/optics/optics.hpp"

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

// The fields of a ClusterSelection, in order.
using SelectionFields = std::tuple<double, double, double, bool, bool>;

ClusterSelection selection_of(const SelectionFields& given) {
  const auto [min_size, max_size, epsilon, select_leaves, allow_single_cluster] = given;
  require(min_size >= 2, "Expected clusters of two rows or more.");
  return {min_size, max_size, epsilon, select_leaves, allow_single_cluster};
}

template <class Data>
auto run_hdbscan(const Data& data, const OptionalWeights& given, Index min_samples, double alpha,
                 const SelectionFields& selection) {
  const Index rows = count_rows(data);
  require(rows >= 2 && min_samples >= 1 && (given || min_samples <= rows),
          "Expected min_samples rows.");
  const HdbscanOptions options{
      {min_samples, alpha}, selection_of(selection), weights_of(given, rows)};
  auto [found, linkage, cores] =
      hdbscan(given ? weighted_spanning_tree(data, options.weights, options.reachability)
                    : spanning_tree(data, options.reachability),
              options);
  return fields(found.labels, found.probabilities, found.outlier_scores, found.reaches, linkage,
                cores);
}

// A stored matrix may be anything.
Matrix checked_linkage(const Array<double>& stored) {
  require(stored.ndim() == 2 && stored.shape(0) > 0 && stored.shape(1) == 4,
          "Expected a linkage matrix.");
  Matrix linkage = Matrix::Map(stored.data(), stored.shape(0), 4);
  const Index rows = linkage.rows() + 1;
  std::vector<bool> merged(2 * rows);
  serial_each(rows - 1, [&](Index step) {
    Index size = 0;
    for (const double part : {linkage(step, 0), linkage(step, 1)}) {
      require(part >= 0 && part < rows + step && !merged[static_cast<Index>(part)],
              "Expected each cluster to merge once.");
      merged[static_cast<Index>(part)] = true;
      size += cluster_size(linkage, static_cast<Index>(part));
    }
    require(linkage(step, 2) >= 0 && linkage(step, 3) == size, "Expected heights and sizes.");
  });
  return linkage;
}

auto run_condense(const Array<double>& stored, const OptionalWeights& weights,
                  const Array<double>& cores, const SelectionFields& given) {
  const Matrix linkage = checked_linkage(stored);
  const Index rows = linkage.rows() + 1;
  require(cores.size() == (weights ? rows : 0), "Expected a core distance for each weight.");
  const ClusterSelection selection = selection_of(given);
  CondensedTree tree(linkage, {weights_of(weights, rows), span_of(cores)},
                     selection.min_cluster_size);
  FlatClusters found = flat_clusters(tree, selection);
  Buffer<Index> parents, owners(found.owners.begin(), found.owners.end());
  Buffer<double> births, deaths, sizes, densest(found.densest.begin(), found.densest.end());
  for (const auto& cluster : tree.clusters) {
    parents.push_back(cluster.parent);
    births.push_back(cluster.birth);
    deaths.push_back(cluster.death);
    sizes.push_back(cluster.size);
  }
  return fields(parents, births, deaths, sizes, densest, owners, tree.last_clusters, tree.exits,
                found.labels);
}

template <class Data>
void bind_methods(py::module_& module) {
  module.def("dbscan", run_dbscan<Data>, "data"_a, "eps"_a, "min_samples"_a, "weights"_a, computes);
  module.def("optics", run_optics<Data>, "data"_a, "min_samples"_a, "max_eps"_a, "max_edges"_a,
             computes);
  module.def("hdbscan", run_hdbscan<Data>, "data"_a, "weights"_a, "min_samples"_a, "alpha"_a,
             "selection"_a, computes);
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
  module.def("condense", run_condense, "linkage"_a, "weights"_a, "core_distances"_a, "selection"_a,
             computes);
  module.def("xi_clusters", run_xi, "plot"_a, "predecessors"_a, "xi"_a, "min_samples"_a,
             "min_cluster_size"_a, "predecessor_correction"_a, computes);
  module.def("lowest_labels_within", labels_within, "graph"_a, "eps"_a, "labels"_a, computes);
  py::class_<DbscanPredictor>(module, "DbscanPredictor")
      .def(py::init(&predictor_of), "cores"_a, "labels"_a, py::keep_alive<1, 2>())
      .def("predict", predict, "rows"_a, "eps"_a, computes);
}

}  // namespace bosket
