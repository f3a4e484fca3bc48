#include "density/hdbscan/hdbscan.hpp"

namespace bosket {
namespace {

constexpr Label none = CondensedTree::none, root = 0;

// For each cluster, the highest chosen one among itself and its ancestors.
std::vector<Label> highest_chosen(const CondensedTree& tree, const std::vector<bool>& chosen) {
  std::vector<Label> owners(chosen.size(), none);
  for (Label cluster = 0; cluster < std::ssize(chosen); ++cluster) {
    if (const Label parent = tree.clusters[cluster].parent; parent != none)
      owners[cluster] = owners[parent];
    if (owners[cluster] == none && chosen[cluster]) owners[cluster] = cluster;
  }
  return owners;
}

// For each cluster, the selected one that holds it, if any.
std::vector<Label> select_clusters(const CondensedTree& tree, const ClusterSelection& selection) {
  const auto count = static_cast<Label>(tree.clusters.size());
  const auto eligible = [&](Label cluster) {
    return cluster != root || selection.allow_single_cluster;
  };
  std::vector<bool> chosen(count);

  std::vector<Mass> below(count);
  for (Label cluster = count - 1; cluster >= 0 && eligible(cluster); --cluster) {
    const auto& node = tree.clusters[cluster];
    chosen[cluster] = selection.select_leaves ? node.is_leaf
                                              : node.stability.value() >= below[cluster].value() &&
                                                    node.size <= selection.max_cluster_size;
    if (node.parent != none)
      below[node.parent].add((chosen[cluster] ? node.stability : below[cluster]).value());
  }

  // A cluster born below epsilon gives way to its first ancestor born above it (Malzer and Baum).
  const std::vector<Label> owners = highest_chosen(tree, chosen);
  std::vector<bool> climbing(count);
  for (Label cluster = count; cluster-- > 0;) {
    const auto& node = tree.clusters[cluster];
    const bool selected = owners[cluster] == cluster;
    chosen[cluster] = selected || climbing[cluster];
    const bool too_low = climbing[cluster] ? node.birth <= selection.epsilon
                                           : selected && node.birth < selection.epsilon;
    if (too_low && node.parent != none && eligible(node.parent)) climbing[node.parent] = true;
  }
  return highest_chosen(tree, chosen);
}

}  // namespace

HdbscanResult hdbscan(SpanningTree tree, const HdbscanOptions& options) {
  const double alpha = options.reachability.alpha;
  if (options.weights.uniform()) tree.core_distances = Buffer<double>();
  if (alpha != 1) {
    parallel_each(std::ssize(tree.edges), [&](Index at) { tree.edges[at].weight /= alpha; });
    // Rounded as the links are, with which they must tie.
    for (double& core : tree.core_distances) core = alpha * core / alpha;
  }
  Matrix linkage = linkage_matrix(tree.edges);
  const CondensedTree condensed(linkage, {options.weights, tree.core_distances},
                                options.selection.min_cluster_size);
  return {flat_clusters(condensed, options.selection), std::move(linkage),
          std::move(tree.core_distances)};
}

FlatClusters flat_clusters(const CondensedTree& tree, const ClusterSelection& selection) {
  const Index rows = tree.rows;
  FlatClusters result{.labels = parallel_fill<Index>(rows, noise),
                      .probabilities = parallel_fill(rows, 0.0),
                      .outlier_scores = parallel_fill(rows, 0.0)};
  if (tree.clusters.empty()) return result;
  const std::vector<Label>& owners = result.owners = select_clusters(tree, selection);

  // GLOSH measures a row against the last row to leave its cluster or any below it.
  // Against an infinitely dense pile of duplicates all rows would score alike, so a pile counts as
  // half of the shortest link that the data resolve.
  const double pile = tree.shortest_link / 2;
  std::vector<double>& densest = result.densest;
  densest.assign(tree.clusters.size(), infinity);
  for (std::size_t cluster = densest.size(); cluster-- > 0;) {
    const auto& node = tree.clusters[cluster];
    densest[cluster] = std::min(densest[cluster], std::max(node.death, pile));
    if (node.parent != none)
      densest[node.parent] = std::min(densest[node.parent], densest[cluster]);
  }

  // The root holds every row at first, so as a cluster it keeps only those that stay to the end.
  const double root_reach = selection.epsilon > 0 ? selection.epsilon : tree.clusters[root].death;
  const auto ratio = [](double least, double exit) { return exit <= least ? 1 : least / exit; };
  parallel_each(rows, [&](Index row) {
    const double exit = tree.exits[row];
    const Label owner = owners[tree.last_clusters[row]];
    result.outlier_scores[row] = 1 - ratio(densest[tree.last_clusters[row]], exit);
    if (owner == none || (owner == root && exit > root_reach)) return;
    result.labels[row] = owner;
    result.probabilities[row] = ratio(tree.clusters[owner].death, exit);
  });

  number_by_first_row(result.labels, std::ssize(tree.clusters));
  serial_each(rows, [&](Index row) {
    const Index label = result.labels[row];
    if (label == noise) return;
    const double death = tree.clusters[owners[tree.last_clusters[row]]].death;
    if (label == std::ssize(result.reaches)) result.reaches.push_back(death);
    result.reaches[label] = std::max(result.reaches[label], tree.exits[row]);
  });
  return result;
}

}  // namespace bosket
