#include "bindings/runtime.hpp"
#include "metric/two_nearest.hpp"
#include "partition/medoids/pam.hpp"
#include "runtime/parallel.hpp"

namespace bosket {
namespace {

Weights enough_weights(const Metric& metric, const OptionalWeights& array, Index clusters) {
  const Weights weights = weights_of(array, metric.size());
  Index counted = 0;
  for (Index row = 0; row < metric.size(); ++row) counted += weights[row] > 0;
  require(clusters > 0 && counted >= clusters, "Expected a row with weight for each cluster.");
  return weights;
}

py::tuple run_pam(const Metric& metric, const OptionalWeights& array, Index clusters,
                  const Array<RowId>& start, Index random_starts, std::uint64_t seed, bool eager,
                  Index max_iter, double budget) {
  const Weights weights = enough_weights(metric, array, clusters);
  const RowIds rows = span_of(start);
  const auto counted = [&](RowId row) {
    return row >= 0 && row < metric.size() && weights[row] > 0;
  };
  require(std::ranges::all_of(rows, counted), "Expected rows with weight to start from.");
  const PamOptions options{clusters, eager, max_iter, budget};
  PamResult result = compute([&] {
    return random_starts > 0 ? random_pam(metric, weights, random_starts, Random(seed), options)
                             : pam(metric, weights, rows, options);
  });
  return py::make_tuple(to_numpy(std::move(result.medoids)), result.iterations, result.converged);
}

py::array run_clara(const Metric& metric, const OptionalWeights& array, Index clusters,
                    Index samples, Index sample_size, std::uint64_t seed, double budget) {
  const Weights weights = enough_weights(metric, array, clusters);
  require(sample_size >= clusters, "Expected a row of the sample for each cluster.");
  return to_numpy(compute([&] {
    return clara(metric, weights, Random(seed), {clusters, samples, sample_size, budget});
  }));
}

py::tuple find_two_nearest(const Metric& rows, const Metric& targets) {
  require(rows.accepts(targets), "The two sets of rows do not match.");
  Buffer<Label> nearest(rows.size()), second(rows.size());
  Buffer<double> distances(rows.size());
  compute([&] {
    const auto found =
        two_nearest(rows, row_range(0, rows.size()), targets, row_range(0, targets.size()));
    parallel_each(rows.size(), [&](Index row) {
      nearest[row] = found[row].target;
      second[row] = found[row].second_target;
      distances[row] = found[row].distance;
    });
  });
  return py::make_tuple(to_numpy(std::move(nearest)), to_numpy(std::move(second)),
                        to_numpy(std::move(distances)));
}

double weighted_sum(const Array<double>& values, const OptionalWeights& array) {
  const Weights weights = weights_of(array, values.size());
  return compute([&, terms = span_of(values)] {
    return parallel_sum(std::ssize(terms), light_block,
                        [&](Index at) { return weights[at] * terms[at]; });
  });
}

}  // namespace

void bind_medoids(py::module_& module) {
  module.def("pam", run_pam, "metric"_a, "weights"_a, "clusters"_a, "start"_a, "random_starts"_a,
             "seed"_a, "eager"_a, "max_iter"_a, "budget"_a);
  module.def("clara", run_clara, "metric"_a, "weights"_a, "clusters"_a, "samples"_a,
             "sample_size"_a, "seed"_a, "budget"_a);
  module.def("two_nearest", find_two_nearest, "rows"_a, "targets"_a);
  module.def("weighted_sum", weighted_sum, "values"_a, "weights"_a);
}

}  // namespace bosket
