#include "bindings/runtime.hpp"
#include "centers/centers.hpp"
#include "partition/kmeans/lloyd.hpp"
#include "partition/kmeans/minibatch.hpp"
#include "partition/kmeans/relocation.hpp"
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

using Seed = std::uint64_t;

py::tuple assign(const Data& data, const Array<double>& array, bool with_inertia) {
  const Matrix matrix = matrix_of(array, data.dimensions());
  double total = 0;
  Buffer<Label> labels = compute([&] {
    const Buffer<RowId> rows = row_range(0, data.size());
    const auto centers = Centers::prepare(data, matrix);
    Buffer<Label> nearest = centers->nearest(rows);
    if (with_inertia) total = inertia(data, *centers, rows, nearest.data());
    return nearest;
  });
  return py::make_tuple(to_numpy(std::move(labels)), total);
}

py::array center_distances(const Data& data, const Array<double>& array) {
  const Matrix centers = matrix_of(array, data.dimensions());
  Array<double> out({data.size(), centers.rows()});
  compute(
      [&, values = out.mutable_data()] { Centers::prepare(data, centers)->all_distances(values); });
  return out;
}

py::tuple run_lloyd(const Data& data, const Array<double>& start, Index max_iter,
                    double tolerance) {
  const Matrix centers = matrix_of(start, data.dimensions());
  LloydResult result = compute([&] { return lloyd(data, centers, {max_iter, tolerance}); });
  return py::make_tuple(to_numpy(std::move(result.centers)), to_numpy(std::move(result.labels)),
                        result.inertia, result.iterations);
}

// The parts of Lloyd's step, for rows that lie in several processes.

py::tuple nearest(const Data& data, const Array<double>& array) {
  const Matrix matrix = matrix_of(array, data.dimensions());
  Buffer<Label> labels;
  Buffer<double> distances;
  compute([&] {
    const auto centers = Centers::prepare(data, matrix);
    labels = centers->nearest(row_range(0, data.size()));
    distances = distances_to(data, *centers, labels.data());
  });
  return py::make_tuple(to_numpy(std::move(labels)), to_numpy(std::move(distances)));
}

ClusterTotals totals_of(const Data& data, const Array<Label>& labels, Index clusters) {
  const auto known = [&](Label label) { return label >= 0 && label < clusters; };
  require(labels.size() == data.size() && std::ranges::all_of(span_of(labels), known),
          "Expected a cluster's number for each row.");
  return compute([&, given = labels.data()] {
    ClusterSums sums(data, clusters);
    sums.apply(initial_moves(row_range(0, data.size()), given));
    return ClusterTotals(std::move(sums));
  });
}

std::vector<std::pair<RowId, Label>> relocations(const Data& data, const Array<double>& array) {
  const Matrix centers = matrix_of(array, data.dimensions());
  return compute([&] {
    std::vector<std::pair<RowId, Label>> moved;
    for (const auto& moves : Membership(data, centers).follow(centers, /*relocate=*/true)) {
      for (const Move& move : moves) moved.emplace_back(move.row, move.to);
    }
    return moved;
  });
}

const ClusterSums& follow(Membership& self, const Array<double>& array) {
  const Matrix centers = matrix_of(array, self.data.dimensions());
  require(centers.rows() == self.sums.clusters(), "Expected a centre for each cluster.");
  compute([&] { self.follow(centers, /*relocate=*/false); });
  return self.sums;
}

void bind_membership(py::module_& module) {
  py::class_<Membership>(module, "Membership")
      .def(py::init([](const Data& data, const Array<double>& array) {
             const Matrix start = matrix_of(array, data.dimensions());
             return compute([&] { return std::make_unique<Membership>(data, start); });
           }),
           "data"_a, "start"_a, py::keep_alive<1, 2>())
      .def(
          "totals",
          [](Membership& self, const Array<double>& centers) -> ClusterTotals {
            return follow(self, centers);
          },
          "centers"_a)
      .def(
          "assign",
          [](Membership& self, const Array<double>& centers) {
            follow(self, centers);
            const Array<Label> labels(self.data.size(), self.assignment.labels().data());
            return py::make_tuple(labels, compute([&] { return self.inertia(); }));
          },
          "centers"_a);
}

void bind_totals(py::module_& module) {
  using State = std::pair<Array<double>, bool>;
  py::class_<ClusterTotals>(module, "ClusterTotals")
      .def("__add__",
           [](ClusterTotals self, const ClusterTotals& other) {
             require(self.clusters() == other.clusters() && self.dimensions() == other.dimensions(),
                     "Expected totals of one shape.");
             self += other;
             return self;
           })
      .def("count_empty",
           [](const ClusterTotals& self) {
             Index empty = 0;
             for (Label at = 0; at < self.clusters(); ++at) empty += self.members(at) == 0;
             return empty;
           })
      .def("means",
           [](const ClusterTotals& self) {
             Matrix means = Matrix::Zero(self.clusters(), self.dimensions());
             for (Label at = 0; at < means.rows(); ++at) self.write_mean(at, &means(at, 0));
             return to_numpy(std::move(means));
           })
      .def(
          "update",
          [](const ClusterTotals& self, const Array<double>& before) {
            Matrix centers = matrix_of(before, self.dimensions());
            require(centers.rows() == self.clusters(), "Expected a centre for each cluster.");
            const double shift = compute([&] { return self.update(centers); });
            return py::make_tuple(to_numpy(std::move(centers)), shift);
          },
          "centers"_a)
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

py::tuple to_python(MiniBatchState&& state) {
  return py::make_tuple(to_numpy(std::move(state.centers)), to_numpy(std::move(state.weights)),
                        state.rows_since_review);
}

py::tuple run_step(const Data& data, const std::tuple<Array<double>, Array<double>, Index>& before,
                   double reassignment_ratio, Seed seed) {
  const auto& [centers, weights, rows_since_review] = before;
  MiniBatchState state{matrix_of(centers, data.dimensions()),
                       Vector::Map(weights.data(), weights.size()), rows_since_review};
  require(state.weights.size() == state.centers.rows(), "Expected one weight for each centre.");
  compute([&] {
    minibatch_step(data, row_range(0, data.size()), state, reassignment_ratio, Random(seed));
  });
  return to_python(std::move(state));
}

py::tuple run_minibatch(const Data& data, const Array<double>& start, Index batch_size,
                        Index max_steps, Index max_no_improvement, double tolerance,
                        double reassignment_ratio, Seed seed) {
  const Matrix centers = matrix_of(start, data.dimensions());
  const MiniBatchOptions options{batch_size, max_steps, max_no_improvement, tolerance,
                                 reassignment_ratio};
  MiniBatchResult result =
      compute([&] { return minibatch_kmeans(data, centers, options, Random(seed)); });
  return py::make_tuple(to_python(std::move(result.state)), result.steps, result.mean_distance);
}

}  // namespace

void bind_partition(py::module_& module) {
  bind_totals(module);
  py::class_<Data>(module, "Observations")
      .def(py::init<const Metric&, OptionalWeights>(), "metric"_a, "weights"_a,
           py::keep_alive<1, 2>())
      .def("mean_variance",
           [](const Data& data) { return compute([&] { return mean_variance(data); }); })
      .def(
          "sample",
          [](const Data& data, Index count, Seed seed) {
            Random random(seed);
            return to_numpy(
                compute([&] { return RowSampler(data.size(), data.weights).draw(count, random); }));
          },
          "count"_a, "seed"_a)
      .def(
          "random_centers",
          [](const Data& data, Index count, Seed seed) {
            return to_numpy(compute([&] {
              return data.take(random_rows(data.size(), data.weights, count, Random(seed)));
            }));
          },
          "count"_a, "seed"_a)
      .def(
          "plusplus_centers",
          [](const Data& data, Index count, Seed seed) {
            return to_numpy(
                compute([&] { return data.take(kmeans_plusplus(data, count, Random(seed))); }));
          },
          "count"_a, "seed"_a)
      .def("assign", assign, "centers"_a, "with_inertia"_a)
      .def("nearest", nearest, "centers"_a)
      .def("totals", totals_of, "labels"_a, "clusters"_a)
      .def("relocations", relocations, "centers"_a)
      .def("distances", center_distances, "centers"_a)
      .def("lloyd", run_lloyd, "centers"_a, "max_iter"_a, "tolerance"_a)
      .def("minibatch_step", run_step, "state"_a, "reassignment_ratio"_a, "seed"_a)
      .def("minibatch", run_minibatch, "centers"_a, "batch_size"_a, "max_steps"_a,
           "max_no_improvement"_a, "tolerance"_a, "reassignment_ratio"_a, "seed"_a);
  bind_membership(module);
}

}  // namespace bosket
