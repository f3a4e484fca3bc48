#include "neighbors/kd_tree.hpp"

#include <cmath>

#include "kernels/table.hpp"
#include "runtime/sort.hpp"

namespace bosket {

// It links the nodes first, and numbers them once their counts are known.
class KdTree::Builder {
 public:
  Builder(KdTree& tree, Options options) : tree_(tree), options_(options) {}

  void build() {
    Subtree top{.begin = 0, .end = static_cast<RowId>(tree_.size())};
    grow(top, 0);
    tree_.nodes_.resize(2 * top.leaves - 1);
    tree_.boxes_.resize(tree_.node_count() * 2 * tree_.dimensions());
    tree_.leaves_.resize(top.leaves);
    number(top, root, root, 1, 0);
  }

 private:
  struct Subtree {
    RowId begin;
    RowId end;
    Index leaves = 1;
    double* box = nullptr;
    Subtree* children = nullptr;

    Index size() const { return end - begin; }
  };

  // Below this depth cuts go by rank, which halves at most 2^31 rows down to a leaf in time.
  static constexpr int midpoint_depth = max_depth - 32;

  kernel::PointRange range(Index begin, Index end) const {
    Points& points = tree_.points_;
    return {points.values.data(), points.stride, points.dimensions,
            tree_.order_.data(),  begin,         end};
  }

  void grow(Subtree& node, int depth) {
    Arena& arena = arenas_.local();
    node.box = arena.make<double>(2 * tree_.dimensions()).data();
    bound(node.begin, node.end, node.box);
    if (node.size() <= options_.leaf_size) return;
    const RowId middle = cut(node, node.box, depth);
    node.children = arena.make<Subtree>(2).data();
    node.children[0] = {node.begin, middle};
    node.children[1] = {middle, node.end};
    fork_join(tree_.repays_a_fork(node.size()),
              [&](Index side) { grow(node.children[side], depth + 1); });
    node.leaves = node.children[0].leaves + node.children[1].leaves;
  }

  // Depth first, with siblings together. The nodes below this one begin at `next`.
  void number(const Subtree& node, NodeId id, NodeId parent, NodeId next, Index first_leaf) {
    tree_.nodes_[id] = {node.begin, node.end, node.children ? next : 0, parent};
    std::copy_n(node.box, 2 * tree_.dimensions(),
                tree_.boxes_.data() + 2 * tree_.dimensions() * id);
    if (!node.children) return void(tree_.leaves_[first_leaf] = id);
    fork_join(node.size() > light_block, [&](Index side) {
      const Index before = side * node.children[0].leaves;
      number(node.children[side], next + side, id, next + 2 + 2 * (before - side),
             first_leaf + before);
    });
  }

  void bound(Index begin, Index end, double* box) const {
    const Index dimensions = tree_.dimensions(), middle = (begin + end) / 2;
    if (end - begin <= 4 * light_block)
      return kernels().bound_points(range(begin, end), box, box + dimensions);
    std::vector<double> other(2 * dimensions);
    parallel_for(2, [&](Index side) {
      side ? bound(middle, end, other.data()) : bound(begin, middle, box);
    });
    for (Index at = 0; at < 2 * dimensions; ++at) {
      box[at] = at < dimensions ? std::min(box[at], other[at]) : std::max(box[at], other[at]);
    }
  }

  // Moves the points whose coordinate is at most `limit` to the front, and returns where they end.
  Index split(Index begin, Index end, Index axis, double limit) const {
    const auto exchange = [&](Index a, Index b, Index count) {
      std::swap_ranges(&tree_.order_[a], &tree_.order_[a] + count, &tree_.order_[b]);
      for (Index dimension = 0; dimension < tree_.dimensions(); ++dimension) {
        double* values = &tree_.points_(0, dimension);
        std::swap_ranges(values + a, values + a + count, values + b);
      }
    };
    return parallel_partition(
        begin, end,
        [&](Index first, Index last) {
          return kernels().split_points(range(first, last), axis, limit);
        },
        exchange);
  }

  // Reorders a node's points along its widest side and returns where the right child begins.
  RowId cut(const Subtree& node, const double* low, int depth) const {
    const double* high = low + tree_.dimensions();
    Index axis = 0;
    double width = 0;
    for (Index dimension = 0; dimension < tree_.dimensions(); ++dimension) {
      if (high[dimension] - low[dimension] > width) {
        width = high[dimension] - low[dimension];
        axis = dimension;
      }
    }
    const Index leaves = divide_up(node.size(), options_.leaf_size);
    Index left_leaves = leaves / 2;
    if (width > 0 && depth < midpoint_depth) {
      const double half = low[axis] + width / 2, middle = half < high[axis] ? half : low[axis];
      if (!options_.full_leaves) return split(node.begin, node.end, axis, middle);
      const double* first = &tree_.points_(node.begin, axis);
      const Index below =
          std::count_if(first, first + node.size(), [=](double value) { return value <= middle; });
      left_leaves =
          std::clamp<Index>((below + options_.leaf_size / 2) / options_.leaf_size, 1, leaves - 1);
    }

    const Index rank = left_leaves * options_.leaf_size;
    if (width > 0) {
      const double* first = &tree_.points_(node.begin, axis);
      Buffer<double> values(first, first + node.size());
      std::ranges::nth_element(values, values.begin() + rank - 1);
      const double pivot = values[rank - 1];
      const Index end = split(node.begin, node.end, axis, pivot);
      if (end > node.begin + rank) {  // the pivot's ties go last, where the cut divides them
        split(node.begin, end, axis, std::nextafter(pivot, -infinity));
      }
    }
    return static_cast<RowId>(node.begin + rank);
  }

  KdTree& tree_;
  Options options_;
  PerThread<Arena> arenas_;
};

KdTree::KdTree(Points points, Options options)
    : points_(std::move(points)), order_(row_range(0, size())) {
  for (Index dimension = 0; dimension < dimensions(); ++dimension) {
    std::fill_n(&points_(size(), dimension), points_.stride - size(), 0.0);
  }
  Builder(*this, options).build();
}

void KdTree::move(NodeId leaf, RowId position, const double* coordinates) {
  for (Index axis = 0; axis < dimensions(); ++axis) {
    const double value = points_(position, axis) = coordinates[axis];
    for (NodeId node = leaf; value < low(node)[axis] || value > high(node)[axis];) {
      boxes_[(2 * node + (value > high(node)[axis])) * dimensions() + axis] = value;
      node = nodes_[node].parent;
    }
  }
}

}  // namespace bosket
