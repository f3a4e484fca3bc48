#include "density/dbscan/dbscan.hpp"

#include "density/dbscan/core_labels.hpp"
#include "density/dbscan/cores.hpp"
#include "runtime/sort.hpp"

namespace bosket {
namespace {

// The label at each position: clusters in the order of their first core row, and noise for the
// rows that are not cores.
Buffer<Label> number_clusters(const KdTree& tree, const Buffer<Mask>& cores,
                              ConcurrentUnionFind& sets) {
  const RowIds order = tree.order();
  const auto for_each_core = [&](auto visit) {
    tree.for_each_leaf([&](NodeId leaf) {
      for (const int member : Members(cores[leaf])) visit(tree[leaf].begin + member);
    });
  };

  // A root's entry is first its cluster's first row, and then its label.
  Buffer<Label> labels = parallel_fill(tree.size(), noise);
  for_each_core([&](RowId core) {
    auto& first_row = reinterpret_cast<std::uint32_t&>(labels[sets.find(core)]);
    lower_atomically<std::uint32_t>(first_row, order[core]);
  });
  Buffer<RowId> roots = parallel_select(tree.size(), [&](Index at) { return labels[at] != noise; });
  parallel_sort(roots, [&](RowId root) { return labels[root]; });
  parallel_each(std::ssize(roots), [&](Index at) { labels[roots[at]] = static_cast<Label>(at); });
  for_each_core([&](RowId core) {
    if (const RowId root = sets.find(core); root != core) labels[core] = labels[root];
  });
  return labels;
}

}  // namespace

DbscanResult dbscan(const Metric& metric, const DbscanOptions& options) {
  const NeighborIndex index(metric);
  const KdTree& tree = index.tree();
  const RadiusSearch search(index, index, options.eps);

  const Density density = find_cores(search, options.min_samples, options.weights);
  const CoreLabels clusters(tree, [&] {
    ConcurrentUnionFind sets = link_cores(search, density.cores);
    return number_clusters(tree, density.cores, sets);
  }());

  // Returning to row order misses the cache once a row, so one word carries both answers.
  Buffer<std::uint32_t> by_row(tree.size());

  tree.for_each_leaf(
      [&](NodeId leaf) {
        const Mask cores = density.cores[leaf];
        ByMember<Label> labels;
        std::ranges::copy(clusters.of(leaf), labels.begin());
        clusters.lowest_within(search, {leaf, density.accompanied[leaf] & ~cores}, labels);
        for (Index member = 0; const RowId row : tree.rows(leaf)) {
          by_row[row] = static_cast<std::uint32_t>(labels[member] + 1) << 1 | (cores >> member & 1);
          ++member;
        }
      },
      "border points");

  DbscanResult result{
      .labels = Buffer<Index>(tree.size()),
      .core_rows = parallel_select<Index>(tree.size(), [&](Index row) { return by_row[row] & 1; })};
  parallel_each(tree.size(), [&](Index row) { result.labels[row] = Index{by_row[row] >> 1} - 1; });
  return result;
}

}  // namespace bosket
