#include "ensemble/quantiles.hpp"

#include "runtime/sort.hpp"

namespace bosket {
namespace {

struct Atom {
  double value, weight;
};

// The descendants of a node at one depth are consecutive.
void add_targets_below(const TreeView& tree, NodeId top, double weight, Buffer<Atom>& atoms) {
  const NodeId count = static_cast<NodeId>(tree.nodes.size());
  const auto first_child = [&](NodeId node) {
    return node < count ? tree.nodes[node].first_child : count;
  };
  for (NodeId begin = top, end = top + 1; begin < end;
       begin = first_child(begin), end = first_child(end)) {
    auto next = std::ranges::lower_bound(tree.target_leaves, begin);
    for (NodeId node = begin; node < end; ++node) {
      if (!tree.nodes[node].is_leaf()) continue;
      const double share = node == top ? weight : weight * tree.weight(node) / tree.weight(top);
      const Index first = next - tree.target_leaves.begin();
      while (next != tree.target_leaves.end() && *next == node) ++next;
      const Index kept = next - tree.target_leaves.begin() - first;
      if (kept == 0) atoms.push_back({*tree.answer(node, 1), share});
      for (const double target : tree.targets.subspan(first, kept))
        atoms.push_back({target, share / kept});
    }
  }
}

}  // namespace

Buffer<double> forest_quantiles(std::span<const TreeView> trees, Weights weights, Weights pooled,
                                const Queries& queries, std::span<const double> levels) {
  constexpr Index block = 64;
  Buffer<double> quantiles(queries.count * levels.size());
  Stage stage("predicting", queries.count);
  parallel_blocks(queries.count, block, [&](Index begin, Index end) {
    std::vector<Buffer<Atom>> atoms(end - begin);
    for (Index at = 0; const TreeView& tree : trees) {
      checkpoint();
      const double weight = weights[at], limit = pooled[at];
      ++at;
      for (Index query = begin; query < end; ++query) {
        NodeId node = 0;
        queries.visit([&](auto value_of) {
          while (!tree.nodes[node].is_leaf() && tree.weight(node) > limit) {
            const double value = value_of(queries.row(query), tree.nodes[node].column);
            node = tree.nodes[node].first_child + tree.branch(node, value);
          }
        });
        add_targets_below(tree, node, weight, atoms[query - begin]);
      }
    }
    double* out = &quantiles[begin * levels.size()];
    for (Buffer<Atom>& own : atoms) {
      parallel_sort(own, [](const Atom& atom) { return atom.value + 0.0; });
      double total = 0;
      for (Atom& atom : own) atom.weight = total += atom.weight;
      for (const double level : levels) {
        const double wanted = level * total * (1 - 100 * tie_tolerance);
        *out++ =
            std::ranges::lower_bound(own.begin(), own.end() - 1, wanted, {}, &Atom::weight)->value;
      }
    }
    stage.advance(end - begin);
  });
  return quantiles;
}

}  // namespace bosket
