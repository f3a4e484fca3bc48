#include "bindings/runtime.hpp"
#include "density/core_labels.hpp"
#include "density/dbscan.hpp"

namespace bosket {
namespace {

template <class Data>
py::tuple run_dbscan(const Data& data, const DbscanOptions& options) {
  DbscanResult result = compute([&] { return dbscan(data, options); });
  return py::make_tuple(to_numpy(std::move(result.labels)), to_numpy(std::move(result.core_rows)));
}

}  // namespace

void bind_density(py::module_& module) {
  module.def(
      "dbscan",
      [](const Metric& metric, double eps, double min_samples, const OptionalWeights& weights) {
        require(metric.accepts(metric), "Expected distances among the rows.");
        return run_dbscan(metric, {eps, min_samples, weights_of(weights, metric.size())});
      },
      "metric"_a, "eps"_a, "min_samples"_a, "weights"_a);
  module.def(
      "dbscan_graph",
      [](const SparseRows& graph, double eps, double min_samples, const OptionalWeights& weights) {
        require(graph.rows == graph.columns, "Expected a square matrix.");
        return run_dbscan(graph, {eps, min_samples, weights_of(weights, graph.rows)});
      },
      "graph"_a, "eps"_a, "min_samples"_a, "weights"_a);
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
