#include "hierarchy/agglomerative/center_index.hpp"

#include "runtime/tuning.hpp"

namespace bosket {

CenterIndex::CenterIndex(ClusterCenters& centers, Buffer<RowId> names, const NeighborIndex& rows)
    : NearestClusters(centers, std::move(names)),
      rows_(rows),
      all_(rows_of(centers.rounded()), {Distance::sqeuclidean}),
      positions_(row_range(0, count())),
      clusters_(positions_) {
  rebuild();
}

void CenterIndex::rebuild() {
  indexed_ = parallel_select(
      std::ssize(clusters_), [&](Index at) { return alive(clusters_[at]); },
      [&](Index at) { return clusters_[at]; });
  index_.reset();
  const KdTree& tree = index_.emplace(subset_.emplace(all_, indexed_), rows_).tree();
  search_.emplace(*index_, *index_);

  clusters_.resize(count());
  leaves_.resize(count());
  living_.resize(tree.node_count());
  asking_.assign(tree.node_count(), 0);
  const auto enter = [&](NodeId leaf) {
    living_[leaf] = tree[leaf].members();
    double least = infinity;
    for (RowId position = tree[leaf].begin; position < tree[leaf].end; ++position) {
      const RowId cluster = clusters_[position] = indexed_[tree.order()[position]];
      positions_[cluster] = position;
      leaves_[position] = leaf;
      least = std::min(least, centers_.size(cluster));
    }
    return least;
  };
  least_sizes_ = tree.summarize(enter, [](double a, double b) { return std::min(a, b); });
}

void CenterIndex::catch_up(RowId kept, RowId absorbed, double) {
  const RowId moved = positions_[kept], vacated = positions_[absorbed];
  living_[leaves_[vacated]] ^= bit(vacated - index_->tree()[leaves_[vacated]].begin);
  index_->refresh(leaves_[moved], moved);
  for (const RowId position : {vacated, moved}) update_least_sizes(leaves_[position]);
}

// Many merges at once go in parallel, and a new index costs less than following them.
void CenterIndex::merge_all(const Edges& pairs) {
  if (1.0 * std::ssize(pairs) / count() < tuning::bulk_merges)
    return NearestClusters::merge_all(pairs);
  parallel_each(std::ssize(pairs), block_for(16 * all_.dimensions()),
                [&](Index at) { unite(pairs[at].low, pairs[at].high); });
  count_ -= std::ssize(pairs);
  rebuild();
}

void CenterIndex::update_least_sizes(NodeId node) {
  const KdTree& tree = index_->tree();
  double least = infinity;
  for (const int member : Members(living_[node])) {
    const double size = centers_.size(clusters_[tree[node].begin + member]);
    if (size == least_sizes_[node]) return;
    least = std::min(least, size);
  }
  while (std::exchange(least_sizes_[node], least) != least && node != KdTree::root) {
    node = tree[node].parent;
    least = std::min(least_sizes_[tree[node].left], least_sizes_[tree[node].right()]);
  }
}

void CenterIndex::find_nearest(RowIds clusters, Buffer<Nearest>& nearest) {
  if (2 * count() <= index_->tree().size()) rebuild();
  const KdTree& tree = index_->tree();
  Buffer<NodeId> leaves;
  for (const RowId cluster : clusters) {
    const NodeId leaf = leaves_[positions_[cluster]];
    if (!asking_[leaf]) leaves.push_back(leaf);
    asking_[leaf] |= bit(positions_[cluster] - tree[leaf].begin);
  }
  const Index block = tree.dimensions() > 3 ? 1 : 16;
  parallel_each(std::ssize(leaves), block, [&](Index at) {
    search_from({leaves[at], std::exchange(asking_[leaves[at]], 0)}, nearest);
  });
}

void CenterIndex::search_from(LeafPart queries, Buffer<Nearest>& nearest) const {
  const KdTree& tree = index_->tree();
  const RowId* own = &clusters_[tree[queries.leaf].begin];

  ByMember<double> slack;
  for (const int query : Members(queries.members)) {
    nearest[own[query]] = {infinity, gone};
    slack[query] = centers_.rounding_near(own[query]);
  }
  // The largest squared distance in the index at which a cluster of some size could still win.
  const auto reach = [&](int query, double size) {
    const double factor = centers_.factor(centers_.size(own[query]), size);
    const double length =
        std::sqrt(nearest[own[query]].cost / factor + underflow_error) + slack[query];
    return length * length * upward(any_row);
  };

  NearestSearch::Limits limits;
  double least_size = 0, widest_gap = infinity;
  const auto limit_all = [&](double size) {
    least_size = size;
    for (const int query : Members(queries.members)) {
      search_->limit(limits, query, reach(query, size));
    }
  };
  const auto consider = [&](int query, RowId position, double filtered) {
    const RowId other = clusters_[position];
    const double size = centers_.size(other);
    if (other == own[query] || (size != least_size && filtered > reach(query, size))) return;
    const Nearest offer{centers_.cost(own[query], other), other};
    if (!beats(offer, nearest[own[query]])) return;
    nearest[own[query]] = offer;
    search_->limit(limits, query, reach(query, least_size));
  };

  limit_all(least_sizes_[KdTree::root]);
  search_->walk(queries.leaf, widest_gap, [&](NodeId node, double gap) {
    if (least_sizes_[node] == infinity) return Action::skip;
    if (least_sizes_[node] != least_size) limit_all(least_sizes_[node]);
    if (gap > limits.widest_gap(queries.members)) return Action::skip;
    // A leaf's box can grow far beyond the queries that are left in it, so they are asked too.
    if (!tree[node].is_leaf())
      return search_->reaches(queries, node, limits) ? Action::descend : Action::skip;
    if (search_->sift(queries, {node, living_[node]}, limits, consider)) {
      limit_all(least_sizes_[KdTree::root]);
      widest_gap = limits.widest_gap(queries.members);
    }
    return Action::skip;
  });
}

}  // namespace bosket
