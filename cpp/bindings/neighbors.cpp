#include "bindings/runtime.hpp"
#include "neighbors/nearest.hpp"

namespace bosket {

void bind_neighbors(py::module_& module) {
  py::class_<NearestNeighbors>(module, "NearestNeighbors")
      .def(py::init([](const Metric& targets) {
             require(targets.size() > 0, "Expected at least one row.");
             return compute([&] { return std::make_unique<NearestNeighbors>(targets); });
           }),
           "targets"_a, py::keep_alive<1, 2>())
      .def(
          "find",
          [](const NearestNeighbors& self, const Metric& queries, Index k) {
            const Metric& targets = self.index().metric();
            require(queries.accepts(targets), "The rows do not match the training rows.");
            require(k >= 1 && k <= targets.size(), "Expected at most as many neighbours as rows.");
            Neighbors found = compute([&] { return self.find(queries, k); });
            const std::vector<Index> shape = {queries.size(), k};
            return py::make_tuple(to_numpy(std::move(found.rows)).reshape(shape),
                                  to_numpy(std::move(found.distances)).reshape(shape));
          },
          "queries"_a, "k"_a);
}

}  // namespace bosket
