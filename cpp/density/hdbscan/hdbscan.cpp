#include "density/hdbscan/hdbscan.hpp"

#include "density/hdbscan/condensed_tree.hpp"
#include "graph/labels.hpp"
#include "runtime/parallel.hpp"

namespace bosket {
namespace {

constexpr Label none = CondensedTree::none;

// A CompensatedSum that may be infinite, as the density of a pile of duplicates is.
struct Mass {
  CompensatedSum finite;
  bool infinite = false;

  void operator+=(double term) {
    if (term == infinity) {
      infinite = true;
    } else {
      finite += term;
    }
  }
  double value() const { return infinite ? infinity : finite.value(); }
};

// Each cluster's excess of mass: how long its rows stay in it, in units of 1 / distance.
std::vector<Mass> stabilities(const CondensedTree& tree) {
  std::vector<Mass> masses(tree.clusters.size());
  const auto stay = [&](Label cluster, double exit) {
    return 1 / exit - 1 / tree.clusters[cluster].birth;
  };
  serial_each(std::ssize(tree.exits), [&](Index row) {
    masses[tree.last_clusters[row]] += stay(tree.last_clusters[row], tree.exits[row]);
  });
  for (const auto& child : tree.clusters) {
    if (child.parent == none) continue;
    masses[child.parent] += static_cast<double>(child.size) * stay(child.parent, child.birth);
  }
  return masses;
}

// For each cluster, the highest chosen one among itself and its ancestors.
std::vector<Label> highest_chosen(const CondensedTree& tree, const std::vector<bool>& chosen) {
  std::vector<Label> owners(chosen.size(), none);
  for (auto cluster = static_cast<Label>(chosen.size()); cluster-- > 0;) {
    if (const Label parent = tree.clusters[cluster].parent; parent != none)
      owners[cluster] = owners[parent];
    if (owners[cluster] == none && chosen[cluster]) owners[cluster] = cluster;
  }
  return owners;
}

// For each cluster, the selected one that holds it, if any.
std::vector<Label> select_clusters(const CondensedTree& tree, const HdbscanOptions& options) {
  const auto count = static_cast<Label>(tree.clusters.size());
  const auto eligible = [&](Label cluster) {
    return cluster != count - 1 || options.allow_single_cluster;
  };

  std::vector<bool> chosen(count);
  const std::vector<Mass> own = stabilities(tree);
  std::vector<Mass> below(count);
  for (Label cluster = 0; cluster < count && eligible(cluster); ++cluster) {
    const auto& node = tree.clusters[cluster];
    chosen[cluster] = options.select_leaves ? node.is_leaf
                                            : own[cluster].value() >= below[cluster].value() &&
                                                  node.size <= options.max_cluster_size;
    if (node.parent != none) below[node.parent] += (chosen[cluster] ? own : below)[cluster].value();
  }

  // A cluster born below epsilon gives way to its first ancestor born above it (Malzer and Baum).
  const std::vector<Label> owners = highest_chosen(tree, chosen);
  std::vector<bool> climbing(count);
  for (Label cluster = 0; cluster < count; ++cluster) {
    const auto& node = tree.clusters[cluster];
    const bool selected = owners[cluster] == cluster;
    chosen[cluster] = selected || climbing[cluster];
    const bool too_low = climbing[cluster] ? node.birth <= options.selection_epsilon
                                           : selected && node.birth < options.selection_epsilon;
    if (too_low && node.parent != none && eligible(node.parent)) climbing[node.parent] = true;
  }
  return highest_chosen(tree, chosen);
}

HdbscanResult extract_clusters(const Edges& edges, const HdbscanOptions& options) {
  const Index rows = std::ssize(edges) + 1;
  HdbscanResult result{parallel_fill<Index>(rows, noise), parallel_fill(rows, 0.0),
                       parallel_fill(rows, 0.0)};
  const CondensedTree tree(edges, options.min_cluster_size);
  if (tree.clusters.empty()) return result;
  const std::vector<Label> owners = select_clusters(tree, options);

  // GLOSH measures a row against the last row to leave its cluster or any below it.
  // Against an infinitely dense pile of duplicates all rows would score alike, so a pile counts as
  // half of the shortest link that the data resolve.
  const auto shortest = std::ranges::upper_bound(edges, 0.0, {}, &Edge::weight);
  const double pile = shortest == edges.end() ? 0 : shortest->weight / 2;
  std::vector<double> densest(tree.clusters.size(), infinity);
  for (std::size_t cluster = 0; cluster < densest.size(); ++cluster) {
    const auto& node = tree.clusters[cluster];
    densest[cluster] = std::min(densest[cluster], std::max(node.death, pile));
    if (node.parent != none)
      densest[node.parent] = std::min(densest[node.parent], densest[cluster]);
  }

  // The root holds every row at first, so as a cluster it keeps only those that stay to the end.
  const auto root = static_cast<Label>(tree.clusters.size()) - 1;
  const double root_reach =
      options.selection_epsilon > 0 ? options.selection_epsilon : tree.clusters[root].death;
  const auto ratio = [](double least, double exit) { return exit <= least ? 1 : least / exit; };
  parallel_each(rows, [&](Index row) {
    const double exit = tree.exits[row];
    const Label owner = owners[tree.last_clusters[row]];
    result.outlier_scores[row] = 1 - ratio(densest[tree.last_clusters[row]], exit);
    if (owner == none || (owner == root && exit > root_reach)) return;
    result.labels[row] = owner;
    result.probabilities[row] = ratio(tree.clusters[owner].death, exit);
  });

  number_by_first_row(result.labels, root + 1);
  serial_each(rows, [&](Index row) {
    const Index label = result.labels[row];
    if (label == noise) return;
    const double death = tree.clusters[owners[tree.last_clusters[row]]].death;
    if (label == std::ssize(result.reaches)) result.reaches.push_back(death);
    result.reaches[label] = std::max(result.reaches[label], tree.exits[row]);
  });
  return result;
}

}  // namespace

HdbscanResult hdbscan(Edges edges, const HdbscanOptions& options) {
  if (options.alpha != 1)
    parallel_each(std::ssize(edges), [&](Index at) { edges[at].weight /= options.alpha; });
  HdbscanResult result;
  Matrix linkage;
  parallel_for(2, [&](Index task) {
    task == 0 ? void(result = extract_clusters(edges, options))
              : void(linkage = linkage_matrix(edges));
  });
  result.linkage = std::move(linkage);
  return result;
}

}  // namespace bosket
