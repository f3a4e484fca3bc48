#include "tree/explain/impurity.hpp"

#include "runtime/parallel.hpp"

namespace bosket {
namespace {

// Calls visit(child's, parent's) for each value that the parent has. A child has no other.
// `zeros` has the tree's width, and is left as it was.
template <class Visit>
void for_each_value(const TreeView& tree, NodeId child, NodeId parent, std::span<double> zeros,
                    Visit visit) {
  if (const Index width = std::ssize(zeros); !tree.sparse_width) {
    const double *own = tree.answer(child, width), *above = tree.answer(parent, width);
    for (Index k = 0; k < width; ++k) visit(own[k], above[k]);
    return;
  }
  tree.add_answer(child, 1, zeros.data());
  const Index above = tree.summary[parent];
  for (auto at = tree.value_starts[above]; at < tree.value_starts[above + 1]; ++at)
    visit(std::exchange(zeros[tree.value_columns[at]], 0), tree.values[at]);
}

double decrease_at(const TreeView& tree, NodeId node, Divergence divergence,
                   std::span<double> zeros) {
  double decrease = 0;
  for (Branch branch = 0; branch < tree.branches(node); ++branch) {
    const NodeId child = tree.nodes[node].first_child + branch;
    double distance = 0;
    for_each_value(tree, child, node, zeros, [&](double own, double above) {
      if (divergence == Divergence::squares) {
        distance += (own - above) * (own - above);
      } else if (own > 0 && above > 0) {
        distance += own * std::log(own / above);
      }
    });
    decrease += tree.weight(child) * distance;
  }
  return std::max(decrease, 0.0);
}

}  // namespace

Buffer<double> impurity_decreases(const TreeView& tree, Divergence divergence) {
  Buffer<double> decreases(tree.nodes.size());
  parallel_blocks(std::ssize(tree.nodes), light_block, [&](Index begin, Index end) {
    std::vector<double> zeros(tree.width());
    for (auto node = static_cast<NodeId>(begin); node < end; ++node)
      decreases[node] = tree.nodes[node].is_leaf() ? 0 : decrease_at(tree, node, divergence, zeros);
  });
  return decreases;
}

}  // namespace bosket
