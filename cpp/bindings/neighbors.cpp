#include "bindings/runtime.hpp"
#include "neighbors/nearest.hpp"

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

}  // namespace

void bind_neighbors(py::module_& module) {
  py::class_<NearestNeighbors>(module, "NearestNeighbors")
      .def(py::init(&index_of), "targets"_a, py::keep_alive<1, 2>())
      .def("find", find, "queries"_a, "k"_a, computes);
}

}  // namespace bosket
