#include "bindings/runtime.hpp"
#include "graph/dendrogram.hpp"
#include "graph/spanning_tree.hpp"
#include "validity/indices.hpp"

namespace bosket {
namespace {

Labelling labelling_of(const Metric& metric, const Array<Label>& labels,
                       const OptionalWeights& weights) {
  require(labels.size() == metric.size(), "Expected one label for each row.");
  return {labels.data(), std::ranges::max(span_of(labels)) + 1, weights_of(weights, metric.size())};
}

auto means_and_squares(const Metric& metric, const Array<Label>& labels,
                       const OptionalWeights& weights) {
  ClusterMeans found = cluster_means(metric, labelling_of(metric, labels, weights));
  return fields(found.means, found.squares);
}

auto silhouettes_of(const Metric& metric, const Array<Label>& labels,
                    const OptionalWeights& weights) {
  return silhouettes(metric, labelling_of(metric, labels, weights));
}

auto extremes_of(const Metric& metric, const Array<Label>& labels) {
  Extremes found = extremes(metric, labelling_of(metric, labels, std::nullopt));
  return fields(found.separation, found.diameter);
}

auto validities(const Metric& metric, const Array<Label>& labels, const OptionalWeights& weights,
                Index dimensions) {
  return density_validities(metric, labelling_of(metric, labels, weights), dimensions);
}

Matrix reachability_linkage(const Metric& metric, Index min_samples) {
  require(min_samples >= 1 && min_samples <= metric.size(), "Expected min_samples rows.");
  return linkage_matrix(spanning_tree(metric, {min_samples}).edges);
}

}  // namespace

void bind_validity(py::module_& module) {
  module.def("cluster_means", means_and_squares, "metric"_a, "labels"_a, "weights"_a, computes);
  module.def("silhouettes", silhouettes_of, "metric"_a, "labels"_a, "weights"_a, computes);
  module.def("extremes", extremes_of, "metric"_a, "labels"_a, computes);
  module.def("density_validities", validities, "metric"_a, "labels"_a, "weights"_a, "dimensions"_a,
             computes);
  module.def("expected_mutual_information", expected_mutual_information, "rows"_a, "columns"_a,
             "total"_a, computes);
  module.def("reachability_linkage", reachability_linkage, "metric"_a, "min_samples"_a, computes);
}

}  // namespace bosket
