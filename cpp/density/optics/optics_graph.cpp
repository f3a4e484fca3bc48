#include "density/optics/optics_graph.hpp"

#include "graph/dendrogram.hpp"

namespace bosket {
namespace {

// The level of any two points, which is their minimax distance, by a range maximum query. With the
// points in the order of the dendrogram's leaves, it is the greatest of the heights between them.
class MinimaxDistances {
 public:
  explicit MinimaxDistances(Edges tree) {
    sort_edges(tree);
    const Matrix linkage = linkage_matrix(tree);
    positions_ = first_leaves(linkage);
    heights_.resize(tree.size());
    parallel_each(linkage.rows(), [&](Index at) {
      heights_[positions_[static_cast<Index>(linkage(at, 1))] - 1] = linkage(at, 2);
    });
    const Index blocks = divide_up(std::ssize(heights_), block);
    heights_.resize(blocks * block, 0);
    from_start_.resize(heights_.size());
    to_end_.resize(heights_.size());
    spans_.emplace_back(blocks);
    parallel_each(blocks, [&](Index at) {
      const auto greater = [](double a, double b) { return std::max(a, b); };
      const auto first = heights_.begin() + at * block;
      std::partial_sum(first, first + block, from_start_.begin() + at * block, greater);
      std::partial_sum(std::reverse_iterator(first + block), std::reverse_iterator(first),
                       std::reverse_iterator(to_end_.begin() + (at + 1) * block), greater);
      spans_[0][at] = to_end_[at * block];
    });
    for (Index half = 1; 2 * half <= blocks; half *= 2) {
      Buffer<double> wider(blocks - 2 * half + 1);
      parallel_each(std::ssize(wider), [&](Index at) {
        wider[at] = std::max(spans_.back()[at], spans_.back()[at + half]);
      });
      spans_.push_back(std::move(wider));
    }
  }

  RowId position(RowId point) const { return positions_[point]; }

  // The level at which all points at positions `first` to `last` are joined.
  double across(Index first, Index last) const {
    if (first == last--) return 0;
    const Index inner = last / block - first / block - 1;
    if (inner < 0) return *std::max_element(&heights_[first], &heights_[last] + 1);
    const double ends = std::max(to_end_[first], from_start_[last]);
    if (inner == 0) return ends;
    const int power = std::bit_width<std::size_t>(inner) - 1;
    const Buffer<double>& spans = spans_[power];
    return std::max({ends, spans[first / block + 1], spans[last / block - (Index{1} << power)]});
  }

  double between(RowId a, RowId b) const {
    return across(std::min(position(a), position(b)), std::max(position(a), position(b)));
  }

 private:
  static constexpr Index block = 16;

  Buffer<RowId> positions_;
  Buffer<double> heights_;  // between each position and the next
  // The greatest height from the start of its block, to its end, and in 2^k blocks.
  Buffer<double> from_start_;
  Buffer<double> to_end_;
  std::vector<Buffer<double>> spans_;
};

}  // namespace

std::optional<Adjacency> pairs_within_level(const NeighborIndex& index, Edges spanning_tree,
                                            double max_eps, Index max_edges) {
  const KdTree& tree = index.tree();
  const NearestSearch search(index, index);
  const MinimaxDistances levels(std::move(spanning_tree));

  struct Places {
    RowId first = INT32_MAX;
    RowId last = 0;
    Places operator|(Places other) const {
      return {std::min(first, other.first), std::max(last, other.last)};
    }
  };
  const auto only = [&](RowId point) {
    return Places{levels.position(point), levels.position(point)};
  };
  const Buffer<Places> positions = tree.summarize(
      [&](NodeId leaf) {
        Places all;
        for (RowId point = tree[leaf].begin; point < tree[leaf].end; ++point)
          all = all | only(point);
        return all;
      },
      std::bit_or());
  const auto upper_bound = [&](Places all) {
    return std::min(levels.across(all.first, all.last), max_eps);
  };

  // Levels are an ultrametric, so that of a pair is at most the greater of those to any pivot, and
  // that point looks the other up. The middle of the dendrogram lies in any cluster of most points.
  const auto look_up = [&](RowId query, Edges& list) {
    const auto rank = [&, pivot = static_cast<RowId>(tree.size() / 2)](RowId point) {
      const RowId place = levels.position(point);
      return std::pair(levels.across(std::min(place, pivot), std::max(place, pivot)), point);
    };
    const auto own = rank(query);
    search.inverted()->for_each(
        query, {std::min(own.first, max_eps)}, [&](RowId target) { return rank(target) < own; },
        [&](RowId target, double distance) {
          if (distance <= levels.between(query, target))
            list.push_back(Edge::between(query, target, distance));
        });
  };

  const std::span<const NodeId> leaves = tree.leaves();
  const Index block = tree.leaves_to_a_task();
  std::vector<Edges> lists(divide_up(std::ssize(leaves), block));
  std::atomic<Index> stored = 0;
  Stage stage("neighbour graph", std::ssize(leaves));
  parallel_blocks(std::ssize(leaves), block, [&](Index begin, Index end) {
    Edges list;
    for (const NodeId leaf : leaves.subspan(begin, end - begin)) {
      if (stored > max_edges) return;
      const RowId first = tree[leaf].begin;
      const Index before = std::ssize(list);
      if (search.inverted()) {
        for (RowId query = first; query < tree[leaf].end; ++query) look_up(query, list);
        stored += std::ssize(list) - before;
        continue;
      }
      double level = 0;
      const auto may_count = [&](int query, RowId target, double filtered) {
        if (target <= first + query) return false;
        level = levels.between(first + query, target);
        return filtered <= search.outer(level);
      };
      const auto keep = [&](int query, RowId target, double distance) {
        if (distance <= level) list.push_back({distance, first + query, target});
      };
      search.walk(leaf, search.gap_within(upper_bound(positions[KdTree::root])),
                  [&](NodeId node, double gap) {
                    if (tree[node].end <= first) return Action::skip;
                    const double highest = upper_bound(positions[leaf] | positions[node]);
                    if (gap > search.gap_within(highest)) return Action::skip;
                    if (!tree[node].is_leaf()) return Action::descend;
                    NearestSearch::Limits limits;
                    search.limit_all(limits, highest);
                    search.scan({leaf, tree[leaf].members()}, {node, tree[node].members()}, limits,
                                may_count, keep);
                    return Action::skip;
                  });
      stored += std::ssize(list) - before;
    }
    stage.advance(end - begin);
    lists[begin / block] = std::move(list);
  });
  if (stored > max_edges) return std::nullopt;
  const Edges pairs = concatenate(std::move(lists));
  // Each pair gives two arcs. They come nearly in order, so one counting sort stays in the cache.
  Adjacency graph{{}, Buffer<RowId>(2 * pairs.size()), Buffer<double>(2 * pairs.size())};
  const auto end_of = [&](std::size_t at) {
    return at % 2 ? pairs[at / 2].high : pairs[at / 2].low;
  };
  const auto starts = counting_sort(2 * pairs.size(), tree.size(), end_of, [&](Index at, Index to) {
    graph.neighbors[to] = end_of(at ^ 1);
    graph.weights[to] = pairs[at / 2].weight;
  });
  graph.starts.assign(starts.begin(), starts.end());
  return graph;
}

}  // namespace bosket
