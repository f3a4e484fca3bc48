#include "density/hdbscan/condensed_tree.hpp"

#include "runtime/parallel.hpp"

namespace bosket {
namespace {

Index part_of(const Matrix& linkage, Index node, int side) {
  return static_cast<Index>(linkage(node - linkage.rows() - 1, side));
}

// Of each row and each merge. The sums are compensated, so the order of tied merges does not show.
std::vector<CompensatedSum> total_weights(const Matrix& linkage, Weights weights) {
  if (weights.uniform()) return {};
  std::vector<CompensatedSum> totals(2 * linkage.rows() + 1);
  serial_each(std::ssize(totals), [&](Index node) {
    if (node <= linkage.rows()) {
      totals[node] += weights[node];
    } else {
      for (const int side : {0, 1}) totals[node] += totals[part_of(linkage, node, side)];
    }
  });
  return totals;
}

double shortest_positive_link(const Matrix& linkage, Copies copies) {
  Index step = 0;
  while (step < linkage.rows() && linkage(step, 2) == 0) ++step;
  double shortest = step < linkage.rows() ? linkage(step, 2) : 0;
  for (Index row = 0; row < std::ssize(copies.core_distances); ++row) {
    const double core = copies.core_distances[row];
    if (copies.weights[row] > 1 && core > 0) shortest = std::min(shortest, core);
  }
  return shortest;
}

}  // namespace

// From the last merge to the first, each tells its parts where they stand.
CondensedTree::CondensedTree(const Matrix& linkage, Copies copies, double min_cluster_size)
    : rows(linkage.rows() + 1), shortest_link(shortest_positive_link(linkage, copies)) {
  const std::vector<CompensatedSum> totals = total_weights(linkage, copies.weights);
  const auto size_of = [&](Index node) -> double {
    return totals.empty() ? cluster_size(linkage, node) : totals[node].value();
  };
  if (size_of(2 * rows - 2) < min_cluster_size) return;
  const auto height_of = [&](Index node) { return linkage(node - rows, 2); };
  // The copies of one row are cut apart with the other links of their level.
  const auto is_large = [&](Index part, double level) {
    return size_of(part) >= min_cluster_size &&
           (part >= rows || copies.core_distances[part] < level);
  };

  constexpr double living = -1, cut = -2;  // in place of an exit: a cluster, or inside one level
  exits.resize(2 * rows - 1);
  last_clusters.resize(2 * rows - 1);
  const auto mark = [&](Index node, Label cluster, double exit) {
    last_clusters[node] = cluster;
    exits[node] = exit;
  };
  clusters.push_back({.size = size_of(2 * rows - 2)});
  mark(2 * rows - 2, 0, living);
  std::vector<Index> parts;
  serial_each(rows - 1, [&](Index undone) {
    const Index node = 2 * rows - 2 - undone;
    const Label cluster = last_clusters[node];
    if (exits[node] >= 0) {
      for (const int side : {0, 1}) mark(part_of(linkage, node, side), cluster, exits[node]);
    }
    if (const Index ahead = node - 16; ahead >= rows) {
      for (const int side : {0, 1})
        __builtin_prefetch(&linkage(std::max(part_of(linkage, ahead, side), rows) - rows, 2));
    }
    if (exits[node] != living) return;

    const double level = height_of(node), stay = 1 / level - 1 / clusters[cluster].birth;
    parts.assign(1, node);
    Index large = 0;
    for (std::size_t at = 0; at < parts.size(); ++at) {
      while (parts[at] >= rows && height_of(parts[at]) == level) {
        exits[parts[at]] = cut;
        parts.push_back(part_of(linkage, parts[at], 1));
        parts[at] = part_of(linkage, parts[at], 0);
      }
      large += is_large(parts[at], level);
    }
    clusters[cluster].death = level;
    clusters[cluster].is_leaf = large < 2;
    for (const Index part : parts) {
      const double size = size_of(part);
      if (!is_large(part, level)) {
        clusters[cluster].stability.add(stay, size);
        mark(part, cluster, level);
      } else if (large == 1) {
        mark(part, cluster, living);
      } else {
        clusters[cluster].stability.add(size * stay);
        mark(part, static_cast<Label>(clusters.size()), living);
        clusters.push_back({.parent = cluster, .birth = level, .size = size});
      }
    }
  });

  // A row that is a cluster by its own weight ends at its core distance.
  serial_each(std::ssize(copies.core_distances), [&](Index row) {
    if (exits[row] != living) return;
    Cluster& cluster = clusters[last_clusters[row]];
    cluster.death = exits[row] = copies.core_distances[row];
    cluster.stability.add(1 / cluster.death - 1 / cluster.birth, copies.weights[row]);
  });
  exits.resize(rows);
  last_clusters.resize(rows);
}

}  // namespace bosket
