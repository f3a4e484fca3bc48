#pragma once

#include <vector>

#include "kernels/distance_tile.hpp"
#include "runtime/parallel.hpp"

namespace bosket {

using NodeId = std::int32_t;

// Points stored by coordinate.
struct Points {
  Points(Index point_count, Index dimension_count)
      : count(point_count),
        dimensions(dimension_count),
        stride(round_up(count, 16) + 8),  // no power of two, or coordinates evict each other
        values(stride * dimensions) {}

  double& operator()(Index point, Index dimension) { return values[dimension * stride + point]; }

  Index count;
  Index dimensions;
  Index stride;
  Buffer<double> values;
};

// A k-d tree with tight boxes. The points are reordered so that each node is a run of positions;
// the shape does not depend on the number of threads. Without dimensions it is a balanced tree
// over the rows as they stand.
class KdTree {
 public:
  struct Node {
    RowId begin;
    RowId end;
    NodeId left = 0;  // 0 in a leaf; the right child follows the left
    NodeId parent = 0;

    bool is_leaf() const { return left == 0; }
    NodeId right() const { return left + 1; }
    Index size() const { return end - begin; }
    Mask members() const { return first_bits(size()); }
  };

  struct Options {
    Index leaf_size;  // at most mask_width
    // Move each cut from the middle of the box to the nearest rank at which leaves are full.
    bool full_leaves;
  };

  static constexpr NodeId root = 0;
  static constexpr int max_depth = 96;

  KdTree(Points points, Options options);

  Index size() const { return points_.count; }
  Index dimensions() const { return points_.dimensions; }
  Index node_count() const { return std::ssize(nodes_); }
  const Node& operator[](NodeId node) const { return nodes_[node]; }

  // The row at each position.
  RowIds order() const { return order_; }
  RowIds rows(NodeId node) const {
    return order().subspan(nodes_[node].begin, nodes_[node].size());
  }

  const double* low(NodeId node) const { return boxes_.data() + 2 * dimensions() * node; }
  const double* high(NodeId node) const { return low(node) + dimensions(); }
  kernel::Panel<double> panel(NodeId node) const {
    return {points_.values.data() + nodes_[node].begin, points_.stride};
  }

  // Gives a point new coordinates. It stays in its leaf, and the boxes grow to hold it.
  void move(NodeId leaf, RowId position, const double* coordinates);

  // Whether the two halves of so many points are each worth a task.
  bool repays_a_fork(Index points) const {
    return points > std::max<Index>(size() / 1024, 4 * mask_width);
  }

  // By position.
  std::span<const NodeId> leaves() const { return leaves_; }

  // Calls visit(leaf) in parallel, neighbouring leaves on one thread.
  template <class Visit>
  void for_each_leaf(const Visit& visit, const char* title = "") const {
    const Index count = std::ssize(leaves_);
    Stage stage(title, *title ? count : 0);
    parallel_blocks(count, leaves_to_a_task(), [&](Index begin, Index end) {
      for (Index at = begin; at < end; ++at) visit(leaves_[at]);
      stage.advance(end - begin);
    });
  }
  Index leaves_to_a_task() const { return std::clamp<Index>(std::ssize(leaves_) / 512, 1, 64); }

  // Calls visit(node) in parallel, children before their parent.
  template <class Visit>
  void bottom_up(const Visit& visit, NodeId id = root) const {
    if (const Node& node = nodes_[id]; !node.is_leaf()) {
      fork_join(repays_a_fork(node.size()),
                [&](Index side) { bottom_up(visit, node.left + side); });
    }
    visit(id);
  }

  // A value for each node: of_leaf(leaf), and merge(left's, right's) above.
  template <class OfLeaf, class Merge>
  auto summarize(const OfLeaf& of_leaf, const Merge& merge) const {
    Buffer<decltype(of_leaf(root))> values(node_count());
    bottom_up([&](NodeId id) {
      const Node& node = nodes_[id];
      values[id] = node.is_leaf() ? of_leaf(id) : merge(values[node.left], values[node.right()]);
    });
    return values;
  }

 private:
  class Builder;

  Points points_;
  Buffer<RowId> order_;
  Buffer<Node> nodes_;
  Buffer<double> boxes_;
  Buffer<NodeId> leaves_;
};

}  // namespace bosket
