#include "density/hdbscan/condensed_tree.hpp"

#include "runtime/parallel.hpp"

namespace bosket {

// From the last merge to the first, each tells its parts where they stand.
CondensedTree::CondensedTree(const Matrix& linkage, Index min_cluster_size) {
  const Index rows = linkage.rows() + 1;
  if (rows < min_cluster_size) return;
  const auto part_of = [&](Index node, int side) {
    return static_cast<Index>(linkage(node - rows, side));
  };
  const auto height_of = [&](Index node) { return linkage(node - rows, 2); };

  constexpr double living = -1, cut = -2;  // in place of an exit: a cluster, or inside one level
  exits.resize(2 * rows - 1);
  last_clusters.resize(2 * rows - 1);
  const auto mark = [&](Index node, Label cluster, double exit) {
    last_clusters[node] = cluster;
    exits[node] = exit;
  };
  clusters.push_back({.size = rows});
  mark(2 * rows - 2, 0, living);
  std::vector<Index> parts;
  serial_each(rows - 1, [&](Index undone) {
    const Index node = 2 * rows - 2 - undone;
    const Label cluster = last_clusters[node];
    if (exits[node] >= 0) {
      for (const int side : {0, 1}) mark(part_of(node, side), cluster, exits[node]);
    }
    if (const Index ahead = node - 16; ahead >= rows) {
      for (const int side : {0, 1})
        __builtin_prefetch(&linkage(std::max(part_of(ahead, side), rows) - rows, 2));
    }
    if (exits[node] != living) return;

    const double level = height_of(node), stay = 1 / level - 1 / clusters[cluster].birth;
    parts.assign(1, node);
    Index large = 0;
    for (std::size_t at = 0; at < parts.size(); ++at) {
      while (parts[at] >= rows && height_of(parts[at]) == level) {
        exits[parts[at]] = cut;
        parts.push_back(part_of(parts[at], 1));
        parts[at] = part_of(parts[at], 0);
      }
      large += cluster_size(linkage, parts[at]) >= min_cluster_size;
    }
    clusters[cluster].death = level;
    clusters[cluster].is_leaf = large < 2;
    for (const Index part : parts) {
      const Index size = cluster_size(linkage, part);
      if (size < min_cluster_size) {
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
  exits.resize(rows);
  last_clusters.resize(rows);
}

}  // namespace bosket
