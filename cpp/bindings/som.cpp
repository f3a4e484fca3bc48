#include "model/som/som.hpp"

#include "bindings/runtime.hpp"

namespace bosket {
namespace {

// The fields of bosket.model._lattice.Lattice, and of the schedule.
using Shape = std::tuple<Index, Index, bool>;
using Schedule = std::array<double, 5>;

Lattice lattice_of(const Shape& shape, const Array<double>& neurons) {
  const Lattice lattice{std::get<0>(shape), std::get<1>(shape), std::get<2>(shape)};
  require(lattice.rows > 0 && neurons.shape(0) == lattice.size(),
          "Expected a row for each neuron.");
  return lattice;
}

Matrix batch(const Metric& metric, const OptionalWeights& weights, const Shape& shape,
             const Array<double>& start, const std::vector<double>& widths) {
  const Observations data(metric, weights_of(weights, metric.size()));
  return train_batch(data, lattice_of(shape, start), matrix_of(start, data.dimensions()), widths);
}

Matrix online(const Metric& metric, const OptionalWeights& weights, const Shape& shape,
              const Array<double>& start, const Schedule& schedule) {
  const Observations data(metric, weights_of(weights, metric.size()));
  return train_online(data, lattice_of(shape, start), matrix_of(start, data.dimensions()),
                      std::bit_cast<OnlineSchedule>(schedule));
}

Matrix plane(const Metric& metric, const OptionalWeights& weights, Random random) {
  return principal_plane(Observations(metric, weights_of(weights, metric.size())), random);
}

}  // namespace

void bind_som(py::module_& module) {
  module.def("principal_plane", plane, "metric"_a, "weights"_a, "seed"_a, computes);
  module.def("train_batch", batch, "metric"_a, "weights"_a, "lattice"_a, "neurons"_a, "widths"_a,
             computes);
  module.def("train_online", online, "metric"_a, "weights"_a, "lattice"_a, "neurons"_a,
             "schedule"_a, computes);
}

}  // namespace bosket
