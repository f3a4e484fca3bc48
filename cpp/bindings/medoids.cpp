#include "bindings/runtime.hpp"
#include "metric/two_nearest.hpp"
#include "partition/medoids/pam.hpp"

namespace bosket {
namespace {

Weights enough_weights(const Metric& metric, const OptionalWeights& array, Index clusters) {
  const Weights weights = weights_of(array, metric.size());
  Index counted = 0;
  for (Index row = 0; row < metric.size(); ++row) counted += weights[row] > 0;
  require(clusters > 0 && counted >= clusters, "Expected a row with weight for each cluster.");
  return weights;
}

auto run_pam(const Metric& metric, const OptionalWeights& array, Index clusters,
             const Array<RowId>& start, Index random_starts, Random random, bool eager,
             Index max_iter, double budget) {
  const Weights weights = enough_weights(metric, array, clusters);
  const auto counted = [&](RowId row) { return weights[row] > 0; };
  require(all_below(start, metric.size()) && std::ranges::all_of(span_of(start), counted),
          "Expected rows with weight to start from.");
  const PamOptions options{clusters, eager, max_iter, budget};
  PamResult found = random_starts > 0 ? random_pam(metric, weights, random_starts, random, options)
                                      : pam(metric, weights, span_of(start), options);
  return fields(found.medoids, found.iterations, found.converged);
}

auto run_clara(const Metric& metric, const OptionalWeights& array, Index clusters, Index samples,
               Index sample_size, Random random, double budget) {
  const Weights weights = enough_weights(metric, array, clusters);
  require(sample_size >= clusters, "Expected a row of the sample for each cluster.");
  return clara(metric, weights, random, {clusters, samples, sample_size, budget});
}

auto find_two_nearest(const Metric& rows, const Metric& targets) {
  require(rows.accepts(targets), "The two sets of rows do not match.");
  Buffer<Label> nearest(rows.size()), second(rows.size());
  Buffer<double> distances(rows.size());
  const auto found =
      two_nearest(rows, row_range(0, rows.size()), targets, row_range(0, targets.size()));
  parallel_each(rows.size(), [&](Index row) {
    nearest[row] = found[row].target;
    second[row] = found[row].second_target;
    distances[row] = found[row].distance;
  });
  return fields(nearest, second, distances);
}

}  // namespace

void bind_medoids(py::module_& module) {
  module.def("pam", run_pam, "metric"_a, "weights"_a, "clusters"_a, "start"_a, "random_starts"_a,
             "seed"_a, "eager"_a, "max_iter"_a, "budget"_a, computes);
  module.def("clara", run_clara, "metric"_a, "weights"_a, "clusters"_a, "samples"_a,
             "sample_size"_a, "seed"_a, "budget"_a, computes);
  module.def("two_nearest", find_two_nearest, "rows"_a, "targets"_a, computes);
}

}  // namespace bosket
