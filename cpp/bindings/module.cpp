#include <pybind11/pybind11.h>

namespace bosket {

void bind_runtime(pybind11::module_& module);
void bind_metric(pybind11::module_& module);
void bind_neighbors(pybind11::module_& module);
void bind_density(pybind11::module_& module);
void bind_hierarchy(pybind11::module_& module);
void bind_validity(pybind11::module_& module);
void bind_partition(pybind11::module_& module);
void bind_mixture(pybind11::module_& module);
void bind_classes(pybind11::module_& module);
void bind_medoids(pybind11::module_& module);
void bind_som(pybind11::module_& module);
void bind_concepts(pybind11::module_& module);
void bind_grid(pybind11::module_& module);
void bind_spectral(pybind11::module_& module);
void bind_subspace(pybind11::module_& module);
void bind_tree(pybind11::module_& module);
void bind_ensemble(pybind11::module_& module);

}  // namespace bosket

PYBIND11_MODULE(_core, module) {
  bosket::bind_runtime(module);
  bosket::bind_metric(module);
  bosket::bind_neighbors(module);
  bosket::bind_density(module);
  bosket::bind_hierarchy(module);
  bosket::bind_validity(module);
  bosket::bind_partition(module);
  bosket::bind_mixture(module);
  bosket::bind_classes(module);
  bosket::bind_medoids(module);
  bosket::bind_som(module);
  bosket::bind_concepts(module);
  bosket::bind_grid(module);
  bosket::bind_spectral(module);
  bosket::bind_subspace(module);
  bosket::bind_tree(module);
  bosket::bind_ensemble(module);
}
