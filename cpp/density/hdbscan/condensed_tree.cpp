#include "density/hdbscan/condensed_tree.hpp"

#include "graph/union_find.hpp"
#include "runtime/parallel.hpp"

namespace bosket {

// Built upwards, a level of equal weights at a time. A set that is large enough has a cluster; a
// smaller one keeps its rows in a ring, until the level at which they enter one.
CondensedTree::CondensedTree(const Edges& edges, Index min_cluster_size)
    : last_clusters(edges.size() + 1, none), exits(edges.size() + 1, infinity) {
  const Index rows = std::ssize(exits);
  UnionFind sets(rows);
  Buffer<RowId> ring = row_range(0, rows);
  Buffer<Label> cluster_of(rows, none);  // by root

  struct Part {
    RowId root;  // before the level
    Label cluster;
  };
  std::vector<Part> parts;
  Buffer<std::uint8_t> listed(rows, false);
  for (Index begin = 0, end, next_checkpoint = 0; begin < rows - 1; begin = end) {
    if (begin >= next_checkpoint) {
      checkpoint();
      next_checkpoint = begin + light_block;
    }
    const double level = edges[begin].weight;
    parts.clear();
    for (end = begin; end < rows - 1 && edges[end].weight == level; ++end) {
      if (end + UnionFind::lookahead < rows - 1) sets.prefetch(edges[end + UnionFind::lookahead]);
      for (const RowId root : {sets.find(edges[end].low), sets.find(edges[end].high)}) {
        if (std::exchange(listed[root], true)) continue;
        parts.push_back({root, std::exchange(cluster_of[root], none)});
      }
    }
    for (const Edge& edge : std::span(edges).subspan(begin, end - begin)) {
      sets.join(sets.find(edge.low), sets.find(edge.high));
    }

    // One cluster among the parts goes on; several get a parent.
    const auto first_new = static_cast<Label>(clusters.size());
    const auto add_cluster = [&](bool is_leaf) {
      clusters.push_back({.death = level, .is_leaf = is_leaf});
      return static_cast<Label>(clusters.size()) - 1;
    };
    for (const auto [root, cluster] : parts) {
      listed[root] = false;
      if (cluster == none) continue;
      Label& joint = cluster_of[sets.find(root)];
      if (joint == none) {
        joint = cluster;
        continue;
      }
      const Label sibling = joint < first_new ? std::exchange(joint, add_cluster(false)) : cluster;
      for (const Label child : {sibling, cluster}) {
        clusters[child].parent = joint;
        clusters[child].birth = level;
      }
    }
    for (const auto [root, cluster] : parts) {
      const RowId top = sets.find(root);
      if (sets.size(top) < min_cluster_size) {
        std::swap(ring[root], ring[top]);
        continue;
      }
      if (cluster_of[top] == none) cluster_of[top] = add_cluster(true);
      clusters[cluster_of[top]].size = sets.size(top);
      for (RowId row = root; cluster == none && last_clusters[row] == none; row = ring[row]) {
        last_clusters[row] = cluster_of[top];
        exits[row] = level;
      }
    }
  }
}

}  // namespace bosket
