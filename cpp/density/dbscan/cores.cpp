#include "density/dbscan/cores.hpp"

#include "neighbors/weight_sums.hpp"

namespace bosket {
namespace {

// What `WeightSums` is to rows with weights.
struct Counts {
  using Total = Index;
  const KdTree& tree;

  void add(Total& total, NodeId, Mask members) const { total += count_members(members); }
  void add(Total& total, NodeId node) const { total += tree[node].size(); }
  void add_position(Total& total, RowId) const { ++total; }
  static double value(Total total) { return static_cast<double>(total); }
};

template <class Scale>
Density weigh_neighborhoods(const RadiusSearch& search, double min_samples, const Scale& scale) {
  const KdTree& tree = search.target_tree();
  Density density{Buffer<Mask>(tree.node_count()), Buffer<Mask>(tree.node_count())};

  tree.for_each_leaf(
      [&](NodeId leaf) {
        ByMember<typename Scale::Total> totals;
        std::fill_n(totals.begin(), tree[leaf].size(), typename Scale::Total());
        Mask open = tree[leaf].members(), accompanied = 0;
        const auto close_if_core = [&](int member) {
          open ^= Mask{Scale::value(totals[member]) >= min_samples} << member;
        };
        const auto look_up = [&](int member) {
          const RowId query = tree[leaf].begin + member;
          PairLimit limit{search.radius()};
          search.inverted()->for_each(query, limit, InvertedSearch::any_target,
                                      [&](RowId target, double) {
                                        accompanied |= Mask{target != query} << member;
                                        scale.add_position(totals[member], target);
                                        close_if_core(member);
                                        if (!(open >> member & 1)) limit.distance = -1;
                                      });
        };
        // A wide leaf holds no node wholly within its reach, which spares most searches the test.
        const bool narrow = search.all_meet(leaf, leaf);

        const auto visit = [&](NodeId node) {
          if (narrow && search.all_meet(leaf, node)) {
            accompanied |= open;
            for (const int member : Members(open)) {
              scale.add(totals[member], node);
              close_if_core(member);
            }
            return open ? Action::skip : Action::stop;
          }
          if (!tree[node].is_leaf()) return Action::descend;
          ByMember<Mask> neighbors;
          const Mask found = search.meet({leaf, open}, {node, tree[node].members()}, neighbors);
          for (const int member : Members(found)) {
            accompanied |= Mask{node != leaf || neighbors[member] != bit(member)} << member;
            scale.add(totals[member], node, neighbors[member]);
            close_if_core(member);
          }
          return open ? Action::skip : Action::stop;
        };
        if (search.inverted()) {
          for (const int member : Members(open)) look_up(member);
        } else {
          search.walk(leaf, visit);
        }

        density.cores[leaf] = tree[leaf].members() & ~open;
        density.accompanied[leaf] = accompanied;
      },
      "core points");
  return density;
}

}  // namespace

Density find_cores(const RadiusSearch& search, double min_samples, Weights weights) {
  const KdTree& tree = search.target_tree();
  return weights.uniform() ? weigh_neighborhoods(search, min_samples, Counts{tree})
                           : weigh_neighborhoods(search, min_samples, WeightSums(tree, weights));
}

}  // namespace bosket
