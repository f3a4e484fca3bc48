#include <pybind11/pybind11.h>

namespace bosket {
using Binder = void(pybind11::module_& module);
Binder bind_runtime, bind_metric, bind_neighbors, bind_density, bind_hierarchy, bind_validity,
    bind_partition, bind_mixture, bind_classes, bind_medoids, bind_som, bind_concepts, bind_grid,
    bind_spectral, bind_leiden, bind_subspace, bind_tree, bind_ensemble;
}  // namespace bosket

// The core computes without the GIL in any case, and what a fitted model keeps of it is immutable.
PYBIND11_MODULE(_core, module, pybind11::mod_gil_not_used()) {
  using namespace bosket;
  for (Binder* bind :
       {bind_runtime, bind_metric, bind_neighbors, bind_density, bind_hierarchy, bind_validity,
        bind_partition, bind_mixture, bind_classes, bind_medoids, bind_som, bind_concepts,
        bind_grid, bind_spectral, bind_leiden, bind_subspace, bind_tree, bind_ensemble}) {
    bind(module);
  }
}
