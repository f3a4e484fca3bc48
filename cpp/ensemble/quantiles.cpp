#include "ensemble/quantiles.hpp"

#include "runtime/sort.hpp"

namespace bosket {
namespace {

// Calls visit(target, share) for those below a node, whose descendants of one depth are
// consecutive.
template <class Visit>
void for_each_target(const TreeView& tree, NodeId top, Visit visit) {
  const auto of_leaf = [&](NodeId leaf, double share) {
    const auto own = std::ranges::equal_range(tree.target_leaves, leaf);
    if (own.empty()) return visit(*tree.answer(leaf, 1), share);
    for (const double target :
         tree.targets.subspan(own.begin() - tree.target_leaves.begin(), own.size()))
      visit(target, share / own.size());
  };
  if (tree.nodes[top].is_leaf()) return of_leaf(top, 1);
  const auto count = static_cast<NodeId>(tree.nodes.size());
  for (NodeId begin = top, end = top + 1; begin < end;) {
    for (NodeId node = begin; node < end; ++node) {
      if (tree.nodes[node].is_leaf()) of_leaf(node, tree.weight(node) / tree.weight(top));
    }
    begin = tree.nodes[begin].first_child;
    end = end < count ? tree.nodes[end].first_child : count;
  }
}

// A leaf, or the first node on the way that is light enough.
NodeId node_reached(const TreeView& tree, const Queries& queries, Index query, double pooled) {
  NodeId node = 0;
  queries.visit([&](auto value_of) {
    const auto value_at = [&](NodeId, Index column) {
      return value_of(queries.row(query), column);
    };
    node = descend(tree, 0, value_at, pooled);
  });
  return node;
}

struct Atom {
  double value, weight;
};

// The least value at which the running weight reaches `wanted`, by quickselect.
double weighted_quantile(std::span<Atom> atoms, double wanted) {
  for (;;) {
    const double pivot = atoms[atoms.size() / 2].value;
    // Moves those that pass to the front without a branch, and gives their number and weight.
    const auto split_off = [&](auto passes) {
      Index count = 0;
      double weight = 0;
      for (Atom& atom : atoms) {
        const Index passed = passes(atom.value);
        weight += passed * atom.weight;
        std::swap(atom, atoms[count]);
        count += passed;
      }
      return std::pair(count, weight);
    };
    const auto [lower, below] = split_off([=](double value) { return value < pivot; });
    if (lower > 0 && below >= wanted) {
      atoms = atoms.first(lower);
      continue;
    }
    atoms = atoms.subspan(lower);
    const auto [equal, at] = split_off([=](double value) { return !(value > pivot); });
    wanted -= below + at;
    if (wanted <= 0 || equal == std::ssize(atoms)) return pivot;
    atoms = atoms.subspan(equal);
  }
}

}  // namespace

Buffer<double> forest_quantiles(std::span<const TreeView> trees, Weights weights, Weights pooled,
                                const Queries& queries, std::span<const double> levels) {
  const Index members = std::ssize(trees), block = std::clamp<Index>(queries.count / 16, 1, 256);
  double total = 0;
  for (Index tree = 0; tree < members; ++tree) total += weights[tree];
  Buffer<double> quantiles(queries.count * levels.size());
  Stage stage("predicting", queries.count);
  parallel_blocks(queries.count, block, [&](Index begin, Index end) {
    Buffer<NodeId> reached((end - begin) * members);
    for (Index tree = 0; tree < members; ++tree) {
      for (Index query = begin; query < end; ++query) {
        reached[(query - begin) * members + tree] =
            node_reached(trees[tree], queries, query, pooled[tree]);
      }
    }
    std::vector<Atom> atoms;
    for (Index query = begin; query < end; ++query, atoms.clear()) {
      if (query % 16 == 0) checkpoint();
      for (Index tree = 0; tree < members; ++tree) {
        for_each_target(
            trees[tree], reached[(query - begin) * members + tree],
            [&](double target, double share) { atoms.push_back({target, weights[tree] * share}); });
      }
      for (double* out = &quantiles[query * levels.size()]; const double level : levels) {
        *out++ = weighted_quantile(atoms, level * total * (1 - 100 * tie_tolerance));
      }
    }
    stage.advance(end - begin);
  });
  return quantiles;
}

Buffer<double> out_of_bag_ranks(std::span<const TreeView> trees, double pooled,
                                const Queries& queries, std::span<const double> targets,
                                const Bags& bags, Index first_member) {
  const auto of_trees = [&](Index begin, Index end) {
    Buffer<double> sums(3 * queries.count, 0.0);  // below, up to, and all
    for (Index at = begin; at < end; ++at) {
      const Buffer<double> in_bag = bags.weights_of(first_member + at);
      for (Index query = 0; query < queries.count; ++query) {
        if (in_bag[queries.row(query)] > 0) continue;
        double below = 0, up_to = 0;
        for_each_target(trees[at], node_reached(trees[at], queries, query, pooled),
                        [&, own = targets[query]](double target, double share) {
                          below += share * (target < own), up_to += share * (target <= own);
                        });
        sums[3 * query] += below, sums[3 * query + 1] += up_to, sums[3 * query + 2] += 1;
      }
    }
    return sums;
  };
  return parallel_reduce(std::ssize(trees), 2, of_trees, add_each);
}

}  // namespace bosket
