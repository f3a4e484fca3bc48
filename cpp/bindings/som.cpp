#include "model/som/som.hpp"

#include "bindings/runtime.hpp"
#include "model/som/principal_plane.hpp"

namespace bosket {
namespace {

// The fields of bosket.model._lattice.Lattice.
using Shape = std::tuple<Index, Index, bool>;

// Calls train(data, lattice, neurons) without the GIL.
template <class Train>
py::array trained(const Metric& metric, const OptionalWeights& weights, const Shape& shape,
                  const Array<double>& start, Train train) {
  const Observations data(metric, weights_of(weights, metric.size()));
  const Lattice lattice{std::get<0>(shape), std::get<1>(shape), std::get<2>(shape)};
  const Matrix neurons = matrix_of(start, data.dimensions());
  require(lattice.rows > 0 && neurons.rows() == lattice.size(), "Expected a row for each neuron.");
  return to_numpy(compute([&] { return train(data, lattice, neurons); }));
}

py::array batch(const Metric& metric, const OptionalWeights& weights, const Shape& shape,
                const Array<double>& start, const std::vector<double>& widths) {
  return trained(metric, weights, shape, start,
                 [&](const auto&... map) { return train_batch(map..., widths); });
}

py::array online(const Metric& metric, const OptionalWeights& weights, const Shape& shape,
                 const Array<double>& start, const std::array<double, 5>& schedule) {
  const auto [rate, first_width, last_width, half_life, seen] = schedule;
  const OnlineSchedule named{rate, first_width, last_width, half_life, seen};
  return trained(metric, weights, shape, start,
                 [&](const auto&... map) { return train_online(map..., named); });
}

py::array plane(const Metric& metric, const OptionalWeights& weights, std::uint64_t seed) {
  const Observations data(metric, weights_of(weights, metric.size()));
  return to_numpy(compute([&] { return principal_plane(data, Random(seed)); }));
}

}  // namespace

void bind_som(py::module_& module) {
  module.def("principal_plane", plane, "metric"_a, "weights"_a, "seed"_a);
  module.def("train_batch", batch, "metric"_a, "weights"_a, "lattice"_a, "neurons"_a, "widths"_a);
  module.def("train_online", online, "metric"_a, "weights"_a, "lattice"_a, "neurons"_a,
             "schedule"_a);
}

}  // namespace bosket
