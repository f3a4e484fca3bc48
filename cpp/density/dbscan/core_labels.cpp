#include "density/dbscan/core_labels.hpp"

namespace bosket {
namespace {

Buffer<Label> by_position(const KdTree& tree, const Label* by_row) {
  Buffer<Label> labels(tree.size());
  parallel_each(tree.size(), [&](Index at) { labels[at] = by_row[tree.order()[at]]; });
  return labels;
}

}  // namespace

CoreLabels::CoreLabels(const KdTree& tree, Buffer<Label> labels)
    : tree_(tree),
      labels_(std::move(labels)),
      lowest_(tree.summarize([&](NodeId leaf) { return std::ranges::min(of(leaf), {}, rank_of); },
                             lower_label)) {}

void CoreLabels::lowest_within(const RadiusSearch& search, LeafPart queries,
                               ByMember<Label>& labels) const {
  if (!queries.members) return;
  if (search.inverted()) {
    for (const int query : Members(queries.members)) {
      search.inverted()->for_each(
          search.query_tree()[queries.leaf].begin + query, {search.radius()},
          [&](RowId core) { return rank_of(labels_[core]) < rank_of(labels[query]); },
          [&](RowId core, double) { labels[query] = labels_[core]; });
    }
    return;
  }
  std::uint32_t highest = rank_of(noise);
  search.walk(queries.leaf, [&](NodeId node) {
    const std::uint32_t best_offer = rank_of(lowest_[node]);
    if (best_offer >= highest) return Action::skip;
    if (!tree_[node].is_leaf()) return Action::descend;

    const std::span<const Label> offers = of(node);
    Mask hopeful = 0, cores = 0;
    for (const int query : Members(queries.members)) {
      hopeful |= Mask{best_offer < rank_of(labels[query])} << query;
    }
    for (Index at = 0; at < std::ssize(offers); ++at) cores |= Mask{offers[at] != noise} << at;
    ByMember<Mask> neighbors;
    const Mask found = search.meet({queries.leaf, hopeful}, {node, cores}, neighbors);
    if (!found) return Action::skip;
    for (const int query : Members(found)) {
      for (const int core : Members(neighbors[query])) {
        labels[query] = lower_label(labels[query], offers[core]);
      }
    }
    highest = 0;
    for (const int query : Members(queries.members)) {
      highest = std::max(highest, rank_of(labels[query]));
    }
    return Action::skip;
  });
}

DbscanPredictor::DbscanPredictor(const Metric& cores, const Label* labels)
    : index_(cores), clusters_(index_.tree(), by_position(index_.tree(), labels)) {}

Buffer<Index> DbscanPredictor::predict(const Metric& rows, double eps) const {
  const NeighborIndex queries(rows, index_);
  const KdTree& tree = queries.tree();
  const RadiusSearch search(queries, index_, eps);
  Buffer<Index> by_row(rows.size());

  tree.for_each_leaf(
      [&](NodeId leaf) {
        ByMember<Label> labels;
        labels.fill(noise);
        clusters_.lowest_within(search, {leaf, tree[leaf].members()}, labels);
        for (Index member = 0; const RowId row : tree.rows(leaf)) by_row[row] = labels[member++];
      },
      "labelling");
  return by_row;
}

}  // namespace bosket
