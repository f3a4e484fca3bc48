#include "bindings/runtime.hpp"
#include "centers/centers.hpp"
#include "partition/kmeans/lloyd.hpp"
#include "partition/kmeans/minibatch.hpp"
#include "partition/kmeans/seeding.hpp"
#include "runtime/sampling.hpp"

namespace bosket {
namespace {

// Observations that keep their array of weights alive.
struct Data : Observations {
  Data(const Metric& rows, OptionalWeights array)
      : Observations(rows, weights_of(array, rows.size())), kept(std::move(array)) {}
  OptionalWeights kept;
};

auto assign(const Data& data, const Array<double>& array, bool with_inertia) {
  const Matrix matrix = matrix_of(array, data.dimensions());
  const Buffer<RowId> rows = row_range(0, data.size());
  const auto centers = Centers::prepare(data, matrix);
  Buffer<Label> labels = centers->nearest(rows);
  double total = with_inertia ? inertia(data, *centers, rows, labels.data()) : 0;
  return fields(labels, total);
}

py::array center_distances(const Data& data, const Array<double>& array) {
  const Matrix centers = matrix_of(array, data.dimensions());
  Array<double> out({data.size(), centers.rows()});
  compute(
      [&, values = out.mutable_data()] { Centers::prepare(data, centers)->all_distances(values); });
  return out;
}

auto run_lloyd(const Data& data, const Array<double>& start, Index max_iter, double tolerance) {
  LloydResult found = lloyd(data, matrix_of(start, data.dimensions()), {max_iter, tolerance});
  return fields(found.centers, found.labels, found.inertia, found.iterations);
}

auto sample(const Data& data, Index count, Random random) {
  return RowSampler(data.size(), data.weights).draw(count, random);
}

Matrix random_centers(const Data& data, Index count, Random random) {
  return data.take(random_rows(data.size(), data.weights, count, random));
}

Matrix plusplus_centers(const Data& data, Index count, Random random) {
  return data.take(kmeans_plusplus(data, count, random));
}

// The parts of Lloyd's step, for rows that lie in several processes.
auto nearest(const Data& data, const Array<double>& array) {
  const Matrix matrix = matrix_of(array, data.dimensions());
  const auto centers = Centers::prepare(data, matrix);
  Buffer<Label> labels = centers->nearest(row_range(0, data.size()));
  Buffer<double> distances = distances_to(data, *centers, labels.data());
  return fields(labels, distances);
}

ClusterTotals totals_of(const Data& data, const Array<Label>& labels, Index clusters) {
  require(labels.size() == data.size() && all_below(labels, clusters),
          "Expected each row's cluster.");
  return ClusterSums(data, clusters, labels.data());
}

auto relocations(const Data& data, const Array<double>& array) {
  const Matrix centers = matrix_of(array, data.dimensions());
  std::vector<std::pair<RowId, Label>> moved;
  for (const auto& moves : Membership(data, centers).follow(centers, /*relocate=*/true)) {
    for (const Move& move : moves) moved.emplace_back(move.row, move.to);
  }
  return moved;
}

auto membership_of(const Data& data, const Array<double>& start) {
  return compute(
      [&] { return std::make_unique<Membership>(data, matrix_of(start, data.dimensions())); });
}

ClusterTotals follow(Membership& self, const Array<double>& array) {
  const Matrix centers = matrix_of(array, self.data.dimensions());
  require(centers.rows() == self.sums.clusters(), "Expected a centre for each cluster.");
  self.follow(centers, /*relocate=*/false);
  return self.sums;
}

auto follow_labels(Membership& self, const Array<double>& centers) {
  follow(self, centers);
  return std::tuple(self.assignment.labels(), self.inertia());
}

ClusterTotals added(ClusterTotals self, const ClusterTotals& other) {
  require(self.clusters() == other.clusters() && self.dimensions() == other.dimensions(),
          "Expected totals of one shape.");
  return self += other;
}

auto updated(const ClusterTotals& self, const Array<double>& before) {
  Matrix centers = matrix_of(before, self.dimensions());
  require(centers.rows() == self.clusters(), "Expected a centre for each cluster.");
  double shift = self.update(centers);
  return fields(centers, shift);
}

void bind_totals(py::module_& module) {
  using State = std::pair<Array<double>, bool>;
  py::class_<ClusterTotals>(module, "ClusterTotals")
      .def("__add__", added)
      .def("count_empty", &ClusterTotals::count_empty)
      .def("means", &ClusterTotals::means)
      .def("update", updated, "centers"_a, computes)
      .def(py::pickle(
          [](const ClusterTotals& self) {
            return State(to_numpy(self.packed()), self.spherical());
          },
          [](const State& state) {
            const auto& [packed, spherical] = state;
            require(packed.ndim() == 2 && packed.shape(1) > 6, "Expected packed totals.");
            return ClusterTotals::unpacked(matrix_of(packed, packed.shape(1)), spherical);
          }));
}

auto run_step(const Data& data, const std::tuple<Array<double>, Array<double>, Index>& before,
              double reassignment_ratio, Random random) {
  const auto& [centers, weights, rows_since_review] = before;
  MiniBatchState state{matrix_of(centers, data.dimensions()),
                       Vector::Map(weights.data(), weights.size()), rows_since_review};
  require(state.weights.size() == state.centers.rows(), "Expected one weight for each centre.");
  compute(
      [&] { minibatch_step(data, row_range(0, data.size()), state, reassignment_ratio, random); });
  return fields(state.centers, state.weights, state.rows_since_review);
}

auto run_minibatch(const Data& data, const Array<double>& start, Index batch_size, Index max_steps,
                   Index max_no_improvement, double tolerance, double reassignment_ratio,
                   Random random) {
  auto [state, steps, distance] = minibatch_kmeans(
      data, matrix_of(start, data.dimensions()),
      {batch_size, max_steps, max_no_improvement, tolerance, reassignment_ratio}, random);
  return std::tuple(fields(state.centers, state.weights, state.rows_since_review), steps, distance);
}

}  // namespace

void bind_partition(py::module_& module) {
  bind_totals(module);
  py::class_<Data>(module, "Observations")
      .def(py::init<const Metric&, OptionalWeights>(), "metric"_a, "weights"_a,
           py::keep_alive<1, 2>())
      .def(
          "mean_variance", [](const Data& data) { return mean_variance(data); }, computes)
      .def("sample", sample, "count"_a, "seed"_a, computes)
      .def("random_centers", random_centers, "count"_a, "seed"_a, computes)
      .def("plusplus_centers", plusplus_centers, "count"_a, "seed"_a, computes)
      .def("assign", assign, "centers"_a, "with_inertia"_a, computes)
      .def("nearest", nearest, "centers"_a, computes)
      .def("totals", totals_of, "labels"_a, "clusters"_a, computes)
      .def("relocations", relocations, "centers"_a, computes)
      .def("distances", center_distances, "centers"_a)
      .def("lloyd", run_lloyd, "centers"_a, "max_iter"_a, "tolerance"_a, computes)
      .def("minibatch_step", run_step, "state"_a, "reassignment_ratio"_a, "seed"_a)
      .def("minibatch", run_minibatch, "centers"_a, "batch_size"_a, "max_steps"_a,
           "max_no_improvement"_a, "tolerance"_a, "reassignment_ratio"_a, "seed"_a, computes);
  py::class_<Membership>(module, "Membership")
      .def(py::init(&membership_of), "data"_a, "start"_a, py::keep_alive<1, 2>())
      .def("totals", follow, "centers"_a, computes)
      .def("assign", follow_labels, "centers"_a, computes);
}

}  // namespace bosket
