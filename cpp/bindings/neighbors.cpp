#include "bindings/runtime.hpp"
#include "metric/distinct.hpp"
#include "neighbors/descent.hpp"

namespace bosket {
namespace {

auto index_of(const Metric& targets) {
  require(targets.size() > 0, "Expected at least one row.");
  return compute([&] { return std::make_unique<NearestNeighbors>(targets); });
}

auto find(const NearestNeighbors& self, const Metric& queries, Index k) {
  const Metric& targets = self.index().metric();
  require(queries.accepts(targets), "The rows do not match the training rows.");
  require(k >= 1 && k <= targets.size(), "Expected at most as many neighbours as rows.");
  auto [rows, distances] = self.find(queries, k);
  return std::tuple(Shaped<RowId>{std::move(rows), {queries.size(), k}},
                    Shaped<double>{std::move(distances), {queries.size(), k}});
}

std::optional<std::tuple<Shaped<RowId>, Shaped<double>, double>> approximate(
    const Metric& whole, const Array<RowId>& chosen, Index k, double recall, bool is_euclidean,
    Random random) {
  require(whole.accepts(whole) && all_below(chosen, whole.size()), "Expected some of the rows.");
  require(k >= 1 && k < chosen.size(), "Expected fewer neighbours than rows.");
  const Subset metric(whole, span_of(chosen));
  auto found = descend(metric, {k, recall, is_euclidean && metric.embedding()}, random);
  if (!found) return {};
  return std::tuple(Shaped<RowId>{std::move(found->neighbors.rows), {metric.size(), k}},
                    Shaped<double>{std::move(found->neighbors.distances), {metric.size(), k}},
                    found->recall);
}

Buffer<RowId> fold_copies(const Metric& metric) { return DistinctRows(metric).point_of_each_row(); }

}  // namespace

void bind_neighbors(py::module_& module) {
  py::class_<NearestNeighbors>(module, "NearestNeighbors")
      .def(py::init(&index_of), "targets"_a, py::keep_alive<1, 2>())
      .def("find", find, "queries"_a, "k"_a, computes);
  module.def("approximate_neighbors", approximate, "metric"_a, "chosen"_a, "k"_a, "recall"_a,
             "is_euclidean"_a, "seed"_a, computes);
  module.def("fold_copies", fold_copies, "metric"_a, computes);
}

}  // namespace bosket
