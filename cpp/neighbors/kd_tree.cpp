#include "neighbors/kd_tree.hpp"

#include <cmath>

#include "kernels/table.hpp"

namespace bosket {

class KdTree::Builder {
 public:
  Builder(KdTree& tree, Options options)
      : tree_(tree), options_(options), box_size_(2 * tree.dimensions()) {}

  void build() {
    const std::vector<int> depths = grow_trunk();
    std::ranges::sort(tree_.branches_, {}, [&](Branch branch) { return tree_[branch.root].begin; });

    std::vector<Subtree> subtrees(tree_.branches_.size());
    Stage stage("indexing", tree_.size());
    parallel_for(std::ssize(subtrees), [&](Index at) {
      const NodeId top = tree_.branches_[at].root;
      subtrees[at].nodes = {tree_[top]};
      subtrees[at].boxes.assign(tree_.low(top), tree_.low(top) + box_size_);
      grow(subtrees[at], 0, depths[top]);
      stage.advance(tree_[top].size());
    });
    graft(subtrees);
  }

 private:
  // Numbered from its own root.
  struct Subtree {
    std::vector<Node> nodes;
    std::vector<double> boxes;
    std::vector<NodeId> leaves;
  };

  // Below this depth cuts go by rank, which halves at most 2^31 rows down to a leaf in time.
  static constexpr int midpoint_depth = max_depth - 32;

  kernel::PointRange range(Index begin, Index end) const {
    Points& points = tree_.points_;
    return {points.values.data(), points.stride, points.dimensions,
            tree_.order_.data(),  begin,         end};
  }

  void bound(const Node& node, double* box) const {
    kernels().bound_points(range(node.begin, node.end), box, box + tree_.dimensions());
  }

  // Reorders a node's points along its widest side and returns where the right child begins.
  RowId cut(const Node& node, const double* low, int depth) const {
    const double* high = low + tree_.dimensions();
    Index axis = 0;
    double width = 0;
    for (Index dimension = 0; dimension < tree_.dimensions(); ++dimension) {
      if (high[dimension] - low[dimension] > width) {
        width = high[dimension] - low[dimension];
        axis = dimension;
      }
    }
    if (width > 0 && !options_.full_leaves && depth < midpoint_depth) {
      const double middle = low[axis] + width / 2;
      return kernels().split_points(range(node.begin, node.end), axis,
                                    middle < high[axis] ? middle : low[axis]);
    }

    const Index rank = divide_up(node.size(), options_.leaf_size) / 2 * options_.leaf_size;
    if (width > 0) {
      const double* first = &tree_.points_(node.begin, axis);
      Buffer<double> values(first, first + node.size());
      std::ranges::nth_element(values, values.begin() + rank - 1);
      const double pivot = values[rank - 1];
      const Index end = kernels().split_points(range(node.begin, node.end), axis, pivot);
      if (end > node.begin + rank) {  // the pivot's ties go last, where the cut divides them
        kernels().split_points(range(node.begin, end), axis, std::nextafter(pivot, -infinity));
      }
    }
    return static_cast<RowId>(node.begin + rank);
  }

  template <class Nodes, class Boxes>
  void add_children(Nodes& nodes, Boxes& boxes, NodeId parent, RowId middle) const {
    nodes[parent].left = static_cast<NodeId>(nodes.size());
    nodes.push_back({.begin = nodes[parent].begin, .end = middle, .parent = parent});
    nodes.push_back({.begin = middle, .end = nodes[parent].end, .parent = parent});
    boxes.resize(nodes.size() * box_size_);
  }

  // Splits level by level, a level's nodes in parallel, down to the branches. Returns each
  // node's depth.
  std::vector<int> grow_trunk() {
    const Index branch_size = std::max<Index>(tree_.size() / 256, 8 * options_.leaf_size);
    tree_.nodes_ = {{.begin = 0, .end = static_cast<RowId>(tree_.size())}};
    tree_.boxes_.resize(box_size_);
    std::vector<int> depths;
    for (int depth = 0; std::ssize(depths) < tree_.node_count(); ++depth) {
      const auto first = static_cast<NodeId>(depths.size());
      std::vector<RowId> middles(tree_.node_count() - first);
      const auto visit = [&](Index at) {
        const Node& node = tree_.nodes_[first + at];
        double* box = tree_.boxes_.data() + (first + at) * box_size_;
        bound(node, box);
        if (node.size() > branch_size) middles[at] = cut(node, box, depth);
      };
      parallel_for(std::ssize(middles), visit);
      depths.resize(tree_.node_count(), depth);
      for (NodeId node = first; node < std::ssize(depths); ++node) {
        if (tree_[node].size() <= branch_size) {
          tree_.branches_.push_back({.root = node});
          continue;
        }
        tree_.trunk_.push_back(node);
        add_children(tree_.nodes_, tree_.boxes_, node, middles[node - first]);
      }
    }
    return depths;
  }

  void grow(Subtree& subtree, NodeId id, int depth) const {
    if (subtree.nodes[id].size() <= options_.leaf_size) return subtree.leaves.push_back(id);
    const RowId middle = cut(subtree.nodes[id], subtree.boxes.data() + id * box_size_, depth);
    add_children(subtree.nodes, subtree.boxes, id, middle);
    for (const NodeId child : {subtree.nodes[id].left, subtree.nodes[id].right()}) {
      bound(subtree.nodes[child], subtree.boxes.data() + child * box_size_);
      grow(subtree, child, depth + 1);
    }
  }

  void graft(const std::vector<Subtree>& subtrees) {
    auto nodes = static_cast<NodeId>(tree_.node_count());
    std::vector<Index> first_leaf = {0};
    for (Index at = 0; at < std::ssize(subtrees); ++at) {
      tree_.branches_[at].first = nodes;
      tree_.branches_[at].last = nodes += static_cast<NodeId>(subtrees[at].nodes.size()) - 1;
      first_leaf.push_back(first_leaf.back() + std::ssize(subtrees[at].leaves));
    }
    tree_.nodes_.resize(nodes);
    tree_.boxes_.resize(nodes * box_size_);
    tree_.leaves_.resize(first_leaf.back());

    parallel_for(std::ssize(subtrees), [&](Index at) {
      const Subtree& subtree = subtrees[at];
      const Branch branch = tree_.branches_[at];
      const auto renumber = [&](NodeId id) {
        return id == 0 ? branch.root : branch.first + id - 1;
      };
      for (NodeId id = 0; id < std::ssize(subtree.nodes); ++id) {
        Node node = subtree.nodes[id];
        if (!node.is_leaf()) node.left = renumber(node.left);
        if (id != 0) node.parent = renumber(node.parent);
        tree_.nodes_[renumber(id)] = node;
      }
      std::copy(subtree.boxes.begin() + box_size_, subtree.boxes.end(),
                tree_.boxes_.begin() + branch.first * box_size_);
      std::ranges::transform(subtree.leaves, tree_.leaves_.begin() + first_leaf[at], renumber);
    });
  }

  KdTree& tree_;
  Options options_;
  Index box_size_;
};

KdTree::KdTree(Points points, Options options) : points_(std::move(points)), order_(size()) {
  parallel_each(size(), [&](Index row) { order_[row] = static_cast<RowId>(row); });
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
