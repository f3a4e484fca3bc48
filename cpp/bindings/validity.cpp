#include "bindings/runtime.hpp"
#include "graph/dendrogram.hpp"
#include "graph/spanning_tree.hpp"
#include "runtime/parallel.hpp"
#include "validity/indices.hpp"

namespace bosket {
namespace {

Labelling labelling_of(const Metric& metric, const Array<Label>& labels,
                       const OptionalWeights& weights) {
  require(labels.size() == metric.size(), "Expected one label for each row.");
  return {labels.data(), std::ranges::max(span_of(labels)) + 1, weights_of(weights, metric.size())};
}

py::tuple means_and_squares(const Metric& metric, const Array<Label>& labels,
                            const OptionalWeights& weights) {
  const Labelling labelling = labelling_of(metric, labels, weights);
  ClusterMeans found = compute([&] { return cluster_means(metric, labelling); });
  return py::make_tuple(to_numpy(std::move(found.means)), to_numpy(std::move(found.squares)));
}

std::vector<SizeClass> size_classes(const std::map<Index, Index>& counts) {
  std::vector<SizeClass> classes;
  for (const auto& [size, count] : counts) classes.push_back({size, count});
  return classes;
}

}  // namespace

void bind_validity(py::module_& module) {
  module.def("cluster_means", means_and_squares, "metric"_a, "labels"_a, "weights"_a);
  module.def(
      "silhouettes",
      [](const Metric& metric, const Array<Label>& labels, const OptionalWeights& weights) {
        const Labelling labelling = labelling_of(metric, labels, weights);
        return to_numpy(compute([&] { return silhouettes(metric, labelling); }));
      },
      "metric"_a, "labels"_a, "weights"_a);
  module.def(
      "extremes",
      [](const Metric& metric, const Array<Label>& labels) {
        const Labelling labelling = labelling_of(metric, labels, std::nullopt);
        const Extremes found = compute([&] { return extremes(metric, labelling); });
        return std::pair(found.separation, found.diameter);
      },
      "metric"_a, "labels"_a);
  module.def(
      "density_validities",
      [](const Metric& metric, const Array<Label>& labels, const OptionalWeights& weights,
         Index dimensions) {
        const Labelling labelling = labelling_of(metric, labels, weights);
        return to_numpy(compute([&] { return density_validities(metric, labelling, dimensions); }));
      },
      "metric"_a, "labels"_a, "weights"_a, "dimensions"_a);
  module.def(
      "expected_mutual_information",
      [](const std::map<Index, Index>& rows, const std::map<Index, Index>& columns, Index total) {
        return compute([&] {
          return expected_mutual_information(size_classes(rows), size_classes(columns), total);
        });
      },
      "rows"_a, "columns"_a, "total"_a);
  module.def(
      "reachability_linkage",
      [](const Metric& metric, Index min_samples) {
        require(min_samples >= 1 && min_samples <= metric.size(), "Expected min_samples rows.");
        return to_numpy(
            compute([&] { return linkage_matrix(spanning_tree(metric, {min_samples}).edges); }));
      },
      "metric"_a, "min_samples"_a);
}

}  // namespace bosket
