// DBSCAN where the user has already stored the neighbours.
#include "density/dbscan/core_labels.hpp"
#include "density/dbscan/dbscan.hpp"

namespace bosket {
namespace {

constexpr Index rows_per_task = 256;

}  // namespace

DbscanResult dbscan(const SparseRows& graph, const DbscanOptions& options) {
  const auto for_each_neighbor = [&](Index row, auto visit) {
    graph.for_each(row, [&](Index other, double distance) {
      if (other != row && distance <= options.eps) visit(other);
    });
  };

  Buffer<std::uint8_t> is_core(graph.rows);
  parallel_each(graph.rows, rows_per_task, [&](Index row) {
    CompensatedSum weight{options.weights[row]};
    for_each_neighbor(row, [&](Index other) { weight += options.weights[other]; });
    is_core[row] = weight.value() >= options.min_samples;
  });

  DbscanResult result{
      .labels = Buffer<Index>(graph.rows, noise),
      .core_rows = parallel_select<Index>(graph.rows, [&](Index row) { return is_core[row]; })};
  std::vector<Index> frontier;
  Index clusters = 0, expanded = 0;
  for (const Index seed : result.core_rows) {
    if (result.labels[seed] != noise) continue;
    result.labels[seed] = clusters;
    for (frontier = {seed}; !frontier.empty();) {
      if (++expanded % rows_per_task == 0) checkpoint();
      const Index core = frontier.back();
      frontier.pop_back();
      for_each_neighbor(core, [&](Index other) {
        if (result.labels[other] != noise) return;
        result.labels[other] = clusters;
        if (is_core[other]) frontier.push_back(other);
      });
    }
    ++clusters;
  }
  return result;
}

Buffer<Index> lowest_labels_within(const SparseRows& graph, double eps, const Label* labels) {
  Buffer<Index> found(graph.rows);
  parallel_each(graph.rows, rows_per_task, [&](Index row) {
    Label label = noise;
    graph.for_each(row, [&](Index column, double distance) {
      if (distance <= eps) label = lower_label(label, labels[column]);
    });
    found[row] = label;
  });
  return found;
}

}  // namespace bosket
