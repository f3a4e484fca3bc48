// What every search over two indices shares: bounds between nodes, the walk, and the leaf scans.
#pragma once

#include <array>

#include "neighbors/index.hpp"

namespace bosket {

// One value for each member of a leaf.
template <class T>
using ByMember = std::array<T, mask_width>;

// Some members of a leaf.
struct LeafPart {
  NodeId leaf;
  Mask members;
};

// What a visitor tells the walk about a node.
enum class Action { descend, skip, stop };

class LeafPairs {
 public:
  // `queries` is `targets` itself, or was built against it.
  LeafPairs(const NeighborIndex& queries, const NeighborIndex& targets)
      : queries_(queries), targets_(targets) {
    if (targets.inverted_)
      inverted_.emplace(queries.metric(), targets.metric(), *targets.inverted_);
  }

  // On sparse rows, the faster way to the pairs that a walk would find.
  const std::optional<InvertedSearch>& inverted() const { return inverted_; }

  const KdTree& query_tree() const { return queries_.tree(); }
  const KdTree& target_tree() const { return targets_.tree(); }

  // The least reduced distance between two boxes. It takes the steps of the distance formula on
  // smaller numbers, and rounding is monotone, so it never exceeds a computed distance.
  double gap(NodeId query, NodeId target) const {
    return fold_sides(query, target, [](double low_a, double high_a, double low_b, double high_b) {
      return std::max(low_a, low_b) - std::min(std::max(low_a, low_b), std::min(high_a, high_b));
    });
  }

  // The greatest, likewise.
  double span(NodeId query, NodeId target) const {
    return fold_sides(query, target, [](double low_a, double high_a, double low_b, double high_b) {
      return std::max(high_a - low_b, high_b - low_a);
    });
  }

  // Calls visit(node, gap) for the target nodes whose gap to a leaf of queries is at most `bound`,
  // roughly from near to far. The visitor may lower `bound` as it goes.
  template <class Visit>
  void walk(NodeId leaf, const double& bound, Visit visit) const {
    const KdTree& tree = target_tree();
    struct Waiting {
      NodeId node;
      double gap;
    };
    Waiting stack[KdTree::max_depth + 2];
    // Within one index the search spreads from the leaf itself, through its ancestors' siblings.
    NodeId covered = &queries_ == &targets_ ? leaf : KdTree::root;
    Waiting next{covered, gap(leaf, covered)};
    for (Index waiting = 0, steps = 1;; ++steps) {
      if (steps % 256 == 0) checkpoint();
      const Action step = next.gap > bound ? Action::skip : visit(next.node, next.gap);
      if (step == Action::stop) return;
      if (const NodeId left = tree[next.node].left; step == Action::descend && left != 0) {
        const double to_left = gap(leaf, left), to_right = gap(leaf, left + 1);
        stack[waiting] = {left + (to_left <= to_right), std::max(to_left, to_right)};
        waiting += stack[waiting].gap <= bound;
        next = {left + (to_left > to_right), std::min(to_left, to_right)};
      } else if (waiting > 0) {
        next = stack[--waiting];
      } else {
        do {
          if (covered == KdTree::root) return;
          const NodeId parent = tree[covered].parent;
          const NodeId sibling = 2 * tree[parent].left + 1 - std::exchange(covered, parent);
          next = {sibling, gap(leaf, sibling)};
        } while (next.gap > bound);
      }
    }
  }

 protected:
  using Layout = NeighborIndex::Layout;

  Layout layout() const { return targets_.layout_; }

  // The reduced distances in the embedding that enclose a distance.
  ReducedBounds reduced_bounds(double distance) const;

  // The largest gap at which two boxes may hold a pair within the embedding's `outer`.
  double gap_bound(double outer) const {
    if (layout() != Layout::projected) return outer;

    const double length = length_of(targets_.norm_, outer + underflow_error) * upward(any_row);
    return reduce(targets_.norm_, length + queries_.projection_error_ + targets_.projection_error_);
  }

  // How the reduced distances between the float32 copies of two leaves relate to the embedding's.
  struct FilterError {
    Norm norm;
    double scale;
    double moved;   // the most that rounding has moved two points apart, or together
    double growth;  // the factor that the kernel's own rounding may be off by

    // Pairs within `reduced` have copies within this.
    double outer(double reduced) const {
      return reduce(norm, length_of(norm, reduced) * scale + moved) * growth;
    }
    // Copies within this belong to pairs within `reduced`.
    double inner(double reduced) const {
      const double length = length_of(norm, std::max(reduced, 0.0)) * scale;
      return moved < length ? reduce(norm, length - moved) / growth : -1;
    }
    // No pair with copies at s is nearer than slope * s - offset. For l2 this is a tangent, as
    // (a - b)^2 >= (1 - t) a^2 - b^2 / t.
    struct Line {
      double slope;
      double offset;
    };
    Line least() const {
      constexpr double t = 0x1p-14;
      if (norm != Norm::l2) return {1 / growth / scale, moved / scale};
      return {(1 - t) / growth / scale / scale, (moved / scale) * (moved / scale) / t};
    }
  };
  FilterError filter_error(NodeId query, NodeId target) const;

  // The queries that are within their own gap bound of the target's box.
  Mask near_box(LeafPart queries, NodeId target, const double* gap_bounds) const;

  // The kernels' arguments, less the bounds and outputs.
  kernel::LeafScan<double> direct_scan(LeafPart queries, LeafPart targets) const;
  kernel::LeafScan<float> float32_scan(LeafPart queries, LeafPart targets) const;

  // Writes the distances, mask_width to a query, from the metric itself. Those above the query's
  // limit may be infinite.
  void plain_tile(LeafPart queries, LeafPart targets, const double* limits, double* out) const;

  // Between two members, by position.
  double distance(RowId query, RowId target) const {
    return queries_.metric().distance(query_tree().order()[query], targets_.metric(),
                                      target_tree().order()[target]);
  }

  // Called for each scan, so that no search needs checkpoints of its own.
  // Direct scans are so brief that those of the walk suffice.
  void count_work() const {
    if (layout() != Layout::direct) checkpoint();
  }

  const NeighborIndex& queries_;
  const NeighborIndex& targets_;

 private:
  std::optional<InvertedSearch> inverted_;

  template <class Side>
  double fold_sides(NodeId query, NodeId target, Side side) const {
    const Index dimensions = target_tree().dimensions();
    const double *a = query_tree().low(query), *b = target_tree().low(target);
    const auto length = [&](Index at, Index count) {
      return side(a[at], a[at + count], b[at], b[at + count]);
    };
    const auto squares = [&](Index count) {
      double total = 0;
      for (Index at = 0; at < count; ++at) total += length(at, count) * length(at, count);
      return total;
    };
    const Norm norm = targets_.norm_;
    if (norm == Norm::l2) {
      return dimensions == 2 ? squares(2) : dimensions == 3 ? squares(3) : squares(dimensions);
    }
    double total = 0;
    for (Index at = 0; at < dimensions; ++at) {
      const double next = length(at, dimensions);
      total = norm == Norm::l1 ? total + next : std::max(total, next);
    }
    return total;
  }
};

}  // namespace bosket
