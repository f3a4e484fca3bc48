#include "density/dbscan/cores.hpp"

namespace bosket {
namespace {

// A dual-tree traversal, upwards: once the cores within each of two nodes are linked, it links
// across them. A node whose cores have all joined is represented by one of them, and two such nodes
// in one set are passed over whole. So a dense cluster costs time linear in its rows, however large
// eps is.
class Linker {
 public:
  Linker(const RadiusSearch& search, const Buffer<Mask>& cores)
      : search_(search),
        tree_(search.target_tree()),
        cores_(cores),
        sets_(tree_.size()),
        representatives_(parallel_fill(tree_.node_count(), divided)) {}

  ConcurrentUnionFind link() && {
    Stage stage("linking", tree_.size());
    tree_.bottom_up([&](NodeId id) {
      const KdTree::Node& node = tree_[id];
      if (node.is_leaf()) return link_leaf(id);
      link_across(node.left, node.right());
      reconsider(id);
      if (tree_.repays_a_fork(node.size())) stage.advance(node.size() / 10);  // of about ten levels
    });
    return std::move(sets_);
  }

 private:
  static constexpr RowId no_cores = -1;
  static constexpr RowId divided = -2;

  std::atomic_ref<RowId> representative_of(NodeId node) {
    return std::atomic_ref(representatives_[node]);
  }
  RowId representative(NodeId node) {
    return representative_of(node).load(std::memory_order_relaxed);
  }

  // Gives a node a representative if its cores are now known to be in one set. Sets only grow, so
  // the answer stays true whatever other threads do.
  RowId reconsider(NodeId id) {
    RowId chosen = representative(id);
    if (chosen != divided) return chosen;
    const KdTree::Node& node = tree_[id];
    if (node.is_leaf()) {
      chosen = sets_.find(node.begin + lowest(cores_[id]));
      for (const int member : Members(cores_[id])) {
        if (sets_.find(node.begin + member) != chosen) return divided;
      }
    } else {
      const RowId left = representative(node.left), right = representative(node.right());
      if (left == divided || right == divided) return divided;
      if (left >= 0 && right >= 0 && sets_.find(left) != sets_.find(right)) return divided;
      chosen = std::max(left, right);
    }
    representative_of(id).store(chosen, std::memory_order_relaxed);
    return chosen;
  }

  // Floods the leaf's own neighbour masks, one component at a time.
  void link_leaf(NodeId leaf) {
    const Mask cores = cores_[leaf];
    const RowId first = tree_[leaf].begin;
    representatives_[leaf] = cores ? first + lowest(cores) : no_cores;
    ByMember<Mask> neighbors;
    const bool tight = search_.all_meet(leaf, leaf);
    const Mask met = tight ? 0 : search_.meet({leaf, cores}, {leaf, cores}, neighbors);
    for (Mask left = cores; left;) {
      const int seed = lowest(left);
      Mask component = tight ? cores : bit(seed);
      for (Mask done = ~met; component != left && (component & ~done);) {
        const Mask frontier = component & ~done;
        for (const int member : Members(frontier)) component |= neighbors[member] & left;
        done |= frontier;
      }
      for (const int member : Members(component)) sets_.attach(first + member, first + seed);
      if (component != cores) representatives_[leaf] = divided;
      left &= ~component;
    }
  }

  // The recursion is bounded by twice KdTree::max_depth.
  void link_across(NodeId a, NodeId b) {
    if (!search_.may_meet(a, b)) return;
    const RowId of_a = representative(a), of_b = representative(b);
    if (of_a == no_cores || of_b == no_cores) return;
    if (of_a >= 0 && of_b >= 0 && sets_.find(of_a) == sets_.find(of_b)) return;
    if (tree_[a].is_leaf() && tree_[b].is_leaf()) return link_leaves(a, b);

    // The larger node is divided.
    const bool of_first =
        !tree_[a].is_leaf() && (tree_[b].is_leaf() || tree_[a].size() >= tree_[b].size());
    fork_join(tree_.repays_a_fork(std::min(tree_[a].size(), tree_[b].size())), [&](Index side) {
      of_first ? link_across(tree_[a].left + side, b) : link_across(a, tree_[b].left + side);
    });
    if ((of_first ? of_a : of_b) == divided) reconsider(of_first ? a : b);
  }

  void link_leaves(NodeId a, NodeId b) {
    const RowId of_a = reconsider(a), of_b = reconsider(b);
    const RowId first_a = tree_[a].begin, first_b = tree_[b].begin;
    // Against a leaf that is one set, only the cores outside that set have anything to gain.
    const Mask queries = of_b >= 0 ? outsiders(a, of_a, of_b) : cores_[a];
    const Mask targets = of_a >= 0 ? outsiders(b, of_b, of_a) : cores_[b];
    if (!queries) return;
    ByMember<Mask> neighbors;
    for (const int query : Members(search_.meet({a, queries}, {b, targets}, neighbors))) {
      for (const int target : Members(neighbors[query])) {
        sets_.join(first_a + query, first_b + target);
        if (of_b >= 0) break;
      }
      if (of_a >= 0 && of_b >= 0) break;
    }
  }

  // The cores of a leaf that are not in the set of `core`.
  Mask outsiders(NodeId leaf, RowId own_representative, RowId core) {
    const RowId set = sets_.find(core);
    if (own_representative >= 0) return sets_.find(own_representative) == set ? 0 : cores_[leaf];
    Mask outside = 0;
    for (const int member : Members(cores_[leaf])) {
      outside |= Mask{sets_.find(tree_[leaf].begin + member) != set} << member;
    }
    return outside;
  }

  const RadiusSearch& search_;
  const KdTree& tree_;
  const Buffer<Mask>& cores_;
  ConcurrentUnionFind sets_;
  Buffer<RowId> representatives_;  // by node: a position, no_cores or divided
};

// Each core looks up those of other sets. A few go first, and their commonest set is then spared.
ConcurrentUnionFind link_sparse_cores(const RadiusSearch& search, const Buffer<Mask>& masks) {
  const KdTree& tree = search.target_tree();
  Buffer<std::uint8_t> is_core(tree.size(), false);
  tree.for_each_leaf([&](NodeId leaf) {
    for (const int member : Members(masks[leaf])) is_core[tree[leaf].begin + member] = true;
  });
  const Buffer<RowId> cores = parallel_select(tree.size(), [&](Index at) { return is_core[at]; });
  ConcurrentUnionFind sets(tree.size());
  if (cores.empty()) return sets;
  const auto link = [&](RowId core) {
    search.inverted()->for_each(
        core, {search.radius()},
        [&](RowId other) { return is_core[other] && sets.find(other) != sets.find(core); },
        [&](RowId other, double) { sets.join(core, other); });
  };

  std::vector<RowId> sample(std::min<std::size_t>(cores.size(), 32));
  parallel_for(std::ssize(sample),
               [&](Index at) { link(sample[at] = cores[at * cores.size() / sample.size()]); });
  const RowId spared = sets.commonest(sample);
  Stage stage("linking", std::ssize(cores));
  parallel_blocks(std::ssize(cores), mask_width, [&](Index begin, Index end) {
    for (const RowId core : std::span(cores).subspan(begin, end - begin)) {
      if (sets.find(core) != sets.find(spared)) link(core);
    }
    stage.advance(end - begin);
  });
  return sets;
}

}  // namespace

ConcurrentUnionFind link_cores(const RadiusSearch& search, const Buffer<Mask>& cores) {
  return search.inverted() ? link_sparse_cores(search, cores) : Linker(search, cores).link();
}

}  // namespace bosket
