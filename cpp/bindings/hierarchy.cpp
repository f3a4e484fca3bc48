#include "bindings/runtime.hpp"
#include "graph/dendrogram.hpp"
#include "hierarchy/agglomerative/linkage.hpp"
#include "hierarchy/birch/cf_tree.hpp"
#include "hierarchy/divisive/divide.hpp"
#include "hierarchy/genie/genie.hpp"

namespace bosket {
namespace {

Linkage linkage_of(const std::string& name) {
  static const std::unordered_map<std::string, Linkage> methods = {
      {"single", Linkage::single},   {"complete", Linkage::complete},
      {"average", Linkage::average}, {"weighted", Linkage::weighted},
      {"ward", Linkage::ward},       {"centroid", Linkage::centroid},
      {"median", Linkage::median}};
  return methods.at(name);
}

Matrix run_linkage(const Metric& metric, const std::string& method, bool optimal_ordering) {
  Matrix linkage = linkage_matrix(agglomerate(metric, linkage_of(method)));
  if (optimal_ordering) order_leaves_optimally(metric, linkage);
  return linkage;
}

Matrix run_constrained(const Metric& metric, const std::string& method, const SparseRows& graph) {
  require(graph.rows == metric.size() && graph.columns == graph.rows,
          "Expected links of the rows.");
  return linkage_matrix(agglomerate(metric, linkage_of(method), graph));
}

Index run_count_parts(const SparseRows& graph) {
  require(graph.rows == graph.columns, "Expected a square matrix.");
  return count_parts(graph);
}

Matrix run_diana(const Metric& metric) { return linkage_matrix(diana(metric)); }

Matrix run_bisection(const Metric& metric, Random random) {
  return linkage_matrix(bisect_by_kmeans(dynamic_cast<const DenseMetric&>(metric), random));
}

Matrix run_genie(const Metric& metric, double gini_threshold, Index min_samples) {
  require(metric.accepts(metric), "Expected distances among the rows.");
  require(min_samples >= 1 && min_samples <= metric.size(), "Expected min_samples rows.");
  return linkage_matrix(genie(metric, {gini_threshold, min_samples}));
}

auto run_cut(const Array<double>& array, Index merges) {
  require(array.ndim() == 2 && array.shape(1) == 4 && merges >= 0 && merges <= array.shape(0),
          "Expected a linkage matrix and a number of its rows.");
  const auto linkage = Matrix::Map(array.data(), array.shape(0), 4);
  for (Index step = 0; step < merges; ++step) {
    const auto parts = linkage.row(step).head<2>().array();
    require((parts >= 0 && parts <= static_cast<double>(linkage.rows() + step)).all(),
            "The linkage matrix uses a cluster before it is made.");
  }
  return cut(linkage, merges);
}

using CfState = std::tuple<Array<Index>, Array<double>, Array<double>, Array<double>, double>;

FlatCfTree flat_tree_of(const CfState& state, Index dimensions) {
  const auto& [sizes, counts, means, deviations, threshold] = state;
  const Index entries = counts.size();
  require(means.size() == entries * dimensions && deviations.size() == entries,
          "Expected a count, a mean and deviations for each entry.");
  Index total = 0;
  bool leaves_follow = sizes.size() <= 1;
  for (Index node = 0; node < sizes.size(); ++node) {
    require(sizes.data()[node] > 0 && sizes.data()[node] <= entries && node <= total,
            "Expected the nodes of a tree.");
    leaves_follow |= (total += sizes.data()[node]) == sizes.size() - 1;
  }
  require(total == entries && leaves_follow, "Expected the nodes of a tree.");
  return {{sizes.data(), sizes.data() + sizes.size()},
          {counts.data(), counts.data() + entries},
          Matrix::Map(means.data(), entries, dimensions),
          {deviations.data(), deviations.data() + entries},
          threshold};
}

template <class Rows>
auto grow_cf_tree(const CfState& state, const Rows& rows, Index branching_factor,
                  Index max_subclusters) {
  Computing running;
  CfTree tree(flat_tree_of(state, rows.columns), {branching_factor, max_subclusters});
  tree.insert(rows);
  FlatCfTree flat = tree.flatten();
  return fields(flat.node_sizes, flat.counts, flat.means, flat.deviations, flat.threshold);
}

}  // namespace

void bind_hierarchy(py::module_& module) {
  module.def("linkage", run_linkage, "metric"_a, "method"_a, "optimal_ordering"_a, computes);
  module.def("constrained_linkage", run_constrained, "metric"_a, "method"_a, "graph"_a, computes);
  module.def("count_parts", run_count_parts, "graph"_a, computes);
  module.def("genie", run_genie, "metric"_a, "gini_threshold"_a, "min_samples"_a, computes);
  module.def("cut", run_cut, "linkage"_a, "merges"_a, computes);
  module.def("diana", run_diana, "metric"_a, computes);
  module.def("bisect", run_bisection, "metric"_a, "seed"_a, computes);
  module.def("grow_cf_tree", grow_cf_tree<DenseRows>, "state"_a, "rows"_a, "branching_factor"_a,
             "max_subclusters"_a);
  module.def("grow_cf_tree", grow_cf_tree<SparseRows>, "state"_a, "rows"_a, "branching_factor"_a,
             "max_subclusters"_a);
}

}  // namespace bosket
