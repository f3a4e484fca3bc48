#include "hierarchy/genie/genie.hpp"

#include "graph/spanning_tree.hpp"
#include "graph/union_find.hpp"
#include "runtime/parallel.hpp"

namespace bosket {
namespace {

// The sizes of the clusters. The sum of their differences is kept exactly, as an integer.
class ClusterSizes {
 public:
  explicit ClusterSizes(Index rows)
      : rows_(rows), counts_(rows + 1, 0), fenwick_(rows + 1, Totals{}) {
    change(1, rows);
  }

  Index smallest() const { return smallest_; }

  double gini_index() const {
    return static_cast<double>(differences_) / static_cast<double>((all_.clusters - 1) * rows_);
  }

  void merge(Index a, Index b) {
    change(a, -1);
    change(b, -1);
    change(a + b, 1);
    while (counts_[smallest_] == 0) ++smallest_;
  }

 private:
  struct Totals {
    RowId clusters = 0;
    RowId rows = 0;

    void operator+=(Totals other) {
      clusters += other.clusters;
      rows += other.rows;
    }
  };

  void change(Index size, Index count) {
    Totals up_to;
    for (Index at = size; at > 0; at &= at - 1) up_to += fenwick_[at];
    const Index to_smaller = size * up_to.clusters - up_to.rows;
    const Index to_larger = all_.rows - up_to.rows - size * (all_.clusters - up_to.clusters);
    differences_ += count * (to_smaller + to_larger);

    const Totals added{static_cast<RowId>(count), static_cast<RowId>(count * size)};
    for (Index at = size; at <= rows_; at += at & -at) fenwick_[at] += added;
    all_ += added;
    counts_[size] += added.clusters;
  }

  Index rows_;
  Index smallest_ = 1;
  Index differences_ = 0;
  Totals all_;
  Buffer<RowId> counts_;    // by size
  Buffer<Totals> fenwick_;  // the same as a Fenwick tree, for the totals up to a size
};

// Which rows an edge joins matters here, and not only its weight. `spanning_tree` hangs copies of a
// row on its first occurrence. Under mutual reachability a lower row can be just as near, and the
// tie rule then hangs them on that.
Edges kruskals_tree(const Metric& metric, Index min_samples) {
  Edges tree = spanning_tree(metric, {min_samples}).edges;
  if (min_samples == 1 || !metric.is_embedded()) return tree;
  const DistinctRows distinct(metric);
  if (!distinct.has_copies()) return tree;

  Buffer<RowId> lowest(metric.size()), hubs(metric.size(), -1);  // of a row's lightest edge
  for (auto edge = tree.rbegin(); edge != tree.rend(); ++edge)
    lowest[edge->low] = lowest[edge->high] = edge->low;
  parallel_each(distinct.points().size(), [&](Index point) {
    distinct.for_each_copy(point,
                           [&](RowId copy) { hubs[copy] = lowest[distinct.first_row(point)]; });
  });
  for (Edge& edge : tree) {
    if (hubs[edge.high] >= 0) edge.low = hubs[edge.high];
  }
  sort_edges(tree);
  return tree;
}

bool is_merged(const Edge& edge) { return edge.low == edge.high; }

}  // namespace

Edges genie(const Metric& metric, GenieOptions options) {
  const Index rows = metric.size();
  UnionFind sets(rows);
  ClusterSizes sizes(rows);
  Edges waiting = kruskals_tree(metric, options.min_samples), merges(rows - 1);

  // No new cluster has the smallest size, so while that stays, an edge that has been passed over
  // cannot come to touch a smallest cluster. At size s at most n / s edges wait, and so all the
  // scans together take n log n steps.
  Index lightest = 0, scanned = 0;
  const auto touches_smallest = [&](const Edge& edge) {
    return !is_merged(edge) && (sets.size(sets.find(edge.low)) == sizes.smallest() ||
                                sets.size(sets.find(edge.high)) == sizes.smallest());
  };

  serial_each(rows - 1, [&](Index step) {
    const bool is_uneven = sizes.gini_index() > options.gini_threshold;
    Index& next = is_uneven ? scanned : lightest;
    for (; is_uneven ? !touches_smallest(waiting[next]) : is_merged(waiting[next]); ++next) {
      sets.prefetch(waiting, next);
    }
    Edge& edge = waiting[next];
    const RowId a = sets.find(edge.low), b = sets.find(edge.high);
    const Index smallest = sizes.smallest();
    sizes.merge(sets.size(a), sets.size(b));
    sets.join(a, b);
    merges[step] = edge;
    edge.high = edge.low;
    if (sizes.smallest() > smallest) {
      std::erase_if(waiting, is_merged);
      lightest = scanned = 0;
    }
  });

  for (Index step = rows - 3; step >= 0; --step)
    merges[step].weight = std::min(merges[step].weight, merges[step + 1].weight);
  return merges;
}

}  // namespace bosket
