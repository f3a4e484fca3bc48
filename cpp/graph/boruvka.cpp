// Borůvka's algorithm: in each round every component takes its lightest edge to another.
//
// A point remembers its own lightest edge, which stays so until the two ends join, and a lower
// bound on the weight of any. So only points near a component's edge ever search, and a short list
// of neighbours answers the first rounds without a search.
#include "graph/concurrent_union_find.hpp"
#include "graph/spanning_tree.hpp"
#include "runtime/tuning.hpp"

namespace bosket {
namespace {

constexpr RowId none = -1;

// Everything goes by position in the index.
class Boruvka {
 public:
  Boruvka(const NearestNeighbors& points, const DistinctRows& rows, Reachability reachability,
          std::span<const double> given_cores)
      : tree_(points.index().tree()),
        lowest_rows_(points.lowest_rows()),
        search_(points.index(), points.index()),
        size_(tree_.size()),
        result_{Edges(size_ - 1), Buffer<double>(size_), Buffer<RowId>(size_)},
        cores_(size_),
        lower_bounds_(size_),
        nearest_(size_),
        sets_(size_),
        components_(row_range(0, size_)),
        node_components_(tree_.node_count(), mixed),
        leaves_(tree_.node_count()),
        lightest_(size_),
        first_ends_(size_) {
    list_neighbors(points, rows, reachability, given_cores);
    for (const NodeId leaf : tree_.leaves()) {
      leaves_[leaf] = {.resolved = 0, .listing = listed_ > 0 ? tree_[leaf].members() : 0};
    }
    least_cores_ =
        tree_.summarize([&](NodeId leaf) { return std::ranges::min(of_leaf(cores_, leaf)); },
                        [](double a, double b) { return std::min(a, b); });
  }

  PointTree run() && {
    Stage stage("spanning tree", std::bit_width<std::size_t>(size_) - 1);
    for (int rounds_done = 0; edge_count_ < size_ - 1;) {
      name_components();
      spare_largest_component();
      tree_.for_each_leaf([&](NodeId leaf) { offer_known_edges(leaf); });
      tree_.for_each_leaf([&](NodeId leaf) { search_from(leaf); });
      join_components();
      const int halvings = std::bit_width<std::size_t>(size_ / (size_ - edge_count_)) - 1;
      stage.advance(halvings - std::exchange(rounds_done, halvings));
    }
    return std::move(result_);
  }

 private:
  static constexpr RowId mixed = -1;

  // Members of a leaf. Most points are soon in neither set, and then cost a round next to nothing.
  struct Leaf {
    Mask resolved;  // those that know their lightest edge
    Mask listing;   // those whose list may still hold it
  };

  template <class T>
  std::span<const T> of_leaf(const Buffer<T>& values, NodeId leaf) const {
    return std::span(values).subspan(tree_[leaf].begin, tree_[leaf].size());
  }

  // From one point, edges of equal weight order as their other ends do.
  bool precedes(RowId a, RowId b) const { return b == none || tree_.order()[a] < tree_.order()[b]; }

  double lightest_of(RowId point) {
    return std::atomic_ref(lightest_[components_[point]]).load(std::memory_order_relaxed);
  }

  // Finds the core distances, and keeps a few neighbours beyond them if that is not many.
  void list_neighbors(const NearestNeighbors& points, const DistinctRows& rows,
                      Reachability reachability, std::span<const double> given_cores) {
    // Among sparse rows, a list is too dear unless it also gives the core distance.
    if (!given_cores.empty() && search_.inverted()) reachability.min_samples = 1;
    const Index dimensions = tree_.dimensions();
    const Index spare = dimensions >= 16               ? 8
                        : reachability.min_samples > 1 ? 3
                                                       : std::min<Index>(dimensions + 2, 7);
    listed_ = reachability.min_samples + spare < tuning::neighbor_lists
                  ? std::min(reachability.min_samples + spare, size_)
                  : 0;
    neighbors_.resize(size_ * listed_);
    distances_.resize(size_ * listed_);
    const auto set_core = [&](RowId point, double core, RowId lowest_equal) {
      result_.core_distances[point] = core;
      result_.lowest_equals[point] = lowest_equal;
      lower_bounds_[point] = cores_[point] = reachability.alpha * core;
    };
    const auto keep = [&](RowId point, std::span<const Neighbor> nearest) {
      for (Index at = 0; at < listed_; ++at) {
        neighbors_[point * listed_ + at] = nearest[at].position;
        distances_[point * listed_ + at] = nearest[at].distance;
      }
    };
    if (!given_cores.empty()) {
      const RowIds order = tree_.order();
      parallel_each(size_, [&](RowId at) { set_core(at, given_cores[order[at]], order[at]); });
      if (listed_ > 0) points.for_each(points.index(), listed_, keep);
      return;
    }
    const Index wanted = std::max(listed_, std::min(reachability.min_samples, size_));
    // By position, where a point's neighbours are close in memory.
    Buffer<RowId> counts(rows.has_copies() && reachability.min_samples > 1 ? size_ : 0);
    parallel_each(std::ssize(counts),
                  [&](Index at) { counts[at] = rows.count(tree_.order()[at]); });
    points.for_each(points.index(), wanted, [&](RowId point, std::span<const Neighbor> nearest) {
      Index at = counts.empty() ? reachability.min_samples - 1 : -1;
      for (Index counted = at + 1; counted < reachability.min_samples;)
        counted += counts[nearest[++at].position];
      set_core(point, nearest[at].distance, nearest[0].row);
      keep(point, nearest);
    });
  }

  void name_components() {
    const auto name = [&](NodeId leaf) {
      const RowId begin = tree_[leaf].begin, end = tree_[leaf].end;
      const auto rename = [&](RowId old) {
        const RowId root = sets_.find(old);
        if (root >= begin && root < end) {
          lightest_[root] = infinity;
          first_ends_[root] = UINT64_MAX;
        }
        return root;
      };
      if (const RowId old = node_components_[leaf]; old != mixed) {
        const RowId root = rename(old);
        if (root != old) std::fill_n(&components_[begin], end - begin, root);
        return root;
      }
      bool alike = true;
      for (RowId point = begin; point < end; ++point) {
        components_[point] = rename(components_[point]);
        alike &= components_[point] == components_[begin];
      }
      return alike ? components_[begin] : mixed;
    };
    node_components_ = tree_.summarize(name, [](RowId a, RowId b) { return a == b ? a : mixed; });
  }

  // The largest component would search most, so it waits for the others to join it.
  void spare_largest_component() {
    std::vector<RowId> sample(std::min<Index>(size_, 32));
    for (std::size_t at = 0; at < sample.size(); ++at)
      sample[at] = static_cast<RowId>(at * size_ / sample.size());
    lightest_[sets_.commonest(sample)] = -1;
  }

  void offer_known_edges(NodeId leaf) {
    auto& [resolved, listing] = leaves_[leaf];
    const RowId first = tree_[leaf].begin;
    for (const int member : Members(resolved)) {
      const RowId point = first + member;
      resolved ^= Mask{components_[nearest_[point]] == components_[point]} << member;
    }
    for (const int member : Members(listing & ~resolved)) {
      const RowId point = first + member;
      const double weight = consult_list(point);
      // It is the point's own lightest edge if no point beyond the list could match it.
      const double horizon = distances_[(point + 1) * listed_ - 1];
      if (weight < horizon) {
        lower_bounds_[point] = weight;
        resolved |= bit(member);
      } else {
        lower_bounds_[point] = std::max(horizon, cores_[point]);
        listing ^= bit(member);
        lower_atomically(lightest_[components_[point]], weight);
      }
    }
    for (const int member : Members(resolved)) {
      lower_atomically(lightest_[components_[first + member]], lower_bounds_[first + member]);
    }
  }

  // Finds the lightest listed edge out of the component, and returns its weight.
  double consult_list(Index point) {
    const RowId own = components_[point];
    Index at = point * listed_;
    const Index end = at + listed_;
    while (at < end && components_[neighbors_[at]] == own) ++at;
    if (at == end) return nearest_[point] = none, infinity;
    const double core = cores_[point];
    if (distances_[at] >= std::max(core, cores_[neighbors_[at]]))
      return nearest_[point] = neighbors_[at], distances_[at];

    // Core distances tie at random, so the rest goes without a branch. Weights order as their bits.
    std::uint64_t least = UINT64_MAX, nearest = 0;
    for (; at < end; ++at) {
      const RowId other = neighbors_[at];
      const double raised = std::max(std::max(distances_[at], core), cores_[other]) + 0.0;
      const auto weight =
          std::bit_cast<std::uint64_t>(raised) | -std::uint64_t{components_[other] == own};
      const auto key = std::uint64_t(tree_.order()[other]) << 32 | other;
      const bool better = (weight < least) | ((weight == least) & (key < nearest));
      nearest ^= (nearest ^ key) & -std::uint64_t{better};
      least = std::min(least, weight);
    }
    nearest_[point] = static_cast<RowId>(nearest & INT32_MAX);
    return std::bit_cast<double>(least);
  }

  // Searches for the leaf's points that might beat or tie their component's lightest edge.
  void search_from(NodeId leaf) {
    const RowId first = tree_[leaf].begin;
    Mask searching = 0;
    const bool alike = node_components_[leaf] != mixed;
    const double shared = lightest_of(first);
    for (Index query = 0; query < tree_[leaf].size(); ++query) {
      searching |=
          Mask{lower_bounds_[first + query] <= (alike ? shared : lightest_of(first + query))}
          << query;
    }
    searching &= ~leaves_[leaf].resolved;
    if (!searching) return;
    if (search_.inverted()) {
      for (const int query : Members(searching))
        leaves_[leaf].resolved |= Mask{look_up(first + query)} << query;
      return;
    }

    NearestSearch::Limits limits;
    ByMember<double> weights;
    Mask open = searching;
    double widest_gap = 0, widest = 0;
    const auto tighten = [&] {
      widest = 0;
      for (const int query : Members(open)) {
        const double limit = lightest_of(first + query);
        if (limit < limits.distance[query]) search_.limit(limits, query, limit);
        open ^= Mask{limit < lower_bounds_[first + query]} << query;
        widest = std::max(widest, limit);
      }
      widest_gap = limits.widest_gap(open);
    };
    for (const int query : Members(searching)) {
      weights[query] = infinity;
      nearest_[first + query] = none;
      search_.limit(limits, query, lightest_of(first + query));
    }
    tighten();

    RowId own = components_[first + lowest(searching)];
    for (const int query : Members(searching)) {
      if (components_[first + query] != own) own = mixed;
    }
    bool improved = false;
    // An edge that weighs the point's own core distance yields only to one with a lower row. A
    // great many edges may weigh that much.
    Mask at_core = 0;
    const auto foreign = [&](int query, RowId target, double) {
      return components_[target] != components_[first + query] &&
             cores_[target] <= limits.distance[query];
    };
    const auto offer = [&](int query, RowId target, double distance) {
      const RowId point = first + query;
      const double weight = std::max({distance, cores_[point], cores_[target]});
      if (weight > limits.distance[query]) return;
      if (weight == weights[query] && !precedes(target, nearest_[point])) return;
      nearest_[point] = target;
      search_.limit(limits, query, weights[query] = weight);
      lower_atomically(lightest_[components_[point]], weight);
      at_core |= Mask{weight == cores_[point]} << query;
      improved = true;
    };
    search_.walk(leaf, widest_gap, [&](NodeId node, double) {
      const RowId component = node_components_[node];
      if ((component == own && own != mixed) || least_cores_[node] > widest) return Action::skip;
      Mask asking = open;
      for (const int query : Members(open & at_core))
        asking ^= Mask{tree_.order()[nearest_[first + query]] <= lowest_rows_[node]} << query;
      if (!asking) return Action::skip;
      if (!tree_[node].is_leaf()) return Action::descend;
      search_.scan({leaf, outside(leaf, asking, component)},
                   {node, outside(node, tree_[node].members(), own)}, limits, foreign, offer);
      if (std::exchange(improved, false)) tighten();
      return open ? Action::skip : Action::stop;
    });

    // The search was complete only up to its final limit.
    for (const int query : Members(searching)) {
      const RowId point = first + query;
      const bool found = nearest_[point] != none && weights[query] <= limits.distance[query];
      leaves_[leaf].resolved |= Mask{found} << query;
      lower_bounds_[point] = std::max(lower_bounds_[point], limits.distance[query]);
    }
  }

  // The same for one sparse row. Returns whether it has found its lightest edge.
  bool look_up(RowId point) {
    PairLimit limit{lightest_of(point)};
    if (limit.distance < lower_bounds_[point]) return false;
    const auto edge_to = [&](RowId target, double distance) {
      return PairLimit{std::max({distance, cores_[point], cores_[target]}), target};
    };
    const auto foreign = [&](RowId target) {
      return components_[target] != components_[point] && edge_to(target, 0) <= limit;
    };
    nearest_[point] = none;
    search_.inverted()->for_each(point, limit, foreign, [&](RowId target, double distance) {
      limit = edge_to(nearest_[point] = target, distance);
    });
    lower_atomically(lightest_[components_[point]], lower_bounds_[point] = limit.distance);
    return nearest_[point] != none;
  }

  // Those of some members of a leaf that are not in a component.
  Mask outside(NodeId leaf, Mask members, RowId component) const {
    if (component == mixed) return members;
    if (node_components_[leaf] != mixed) return node_components_[leaf] == component ? 0 : members;
    for (const int member : Members(members)) {
      members ^= Mask{components_[tree_[leaf].begin + member] == component} << member;
    }
    return members;
  }

  // Edges are totally ordered, so the chosen ones close no cycle, and any order of joins will do.
  void join_components() {
    const auto ends = [&](RowId point) {
      const auto [low, high] = std::minmax(tree_.order()[point], tree_.order()[nearest_[point]]);
      return std::uint64_t(low) << 32 | high;
    };
    const auto leaves = tree_.leaves();
    const Index block = 4 * tree_.leaves_to_a_task();
    std::vector<std::vector<RowId>> contenders(divide_up(std::ssize(leaves), block));
    parallel_blocks(std::ssize(leaves), block, [&](Index begin, Index end) {
      std::vector<RowId> own;
      for (const NodeId leaf : leaves.subspan(begin, end - begin)) {
        for (const int member : Members(leaves_[leaf].resolved)) {
          const RowId point = tree_[leaf].begin + member;
          if (lower_bounds_[point] > lightest_[components_[point]]) continue;
          lower_atomically(first_ends_[components_[point]], ends(point));
          own.push_back(point);
        }
      }
      contenders[begin / block] = std::move(own);
    });
    parallel_each(std::ssize(contenders), 1, [&](Index task) {
      std::vector<RowId>& own = contenders[task];
      std::erase_if(own, [&](RowId point) {
        return ends(point) != first_ends_[components_[point]] ||
               !sets_.join(point, nearest_[point]);
      });
      Index at = edge_count_.fetch_add(std::ssize(own));
      for (const RowId point : own) {
        result_.edges[at++] = Edge::between(point, nearest_[point], lower_bounds_[point]);
      }
    });
  }

  const KdTree& tree_;
  RowIds lowest_rows_;
  NearestSearch search_;
  Index size_;
  PointTree result_;
  std::atomic<Index> edge_count_ = 0;

  Buffer<double> cores_;  // times alpha
  Buffer<double> least_cores_;
  Index listed_ = 0;
  Buffer<RowId> neighbors_;
  Buffer<double> distances_;

  Buffer<double> lower_bounds_;  // no edge out of the point's component is lighter from this point
  Buffer<RowId> nearest_;  // if resolved: the other end of its lightest, which weighs the bound

  ConcurrentUnionFind sets_;
  Buffer<RowId> components_;
  Buffer<RowId> node_components_;
  Buffer<Leaf> leaves_;
  Buffer<double> lightest_;           // by component: the weight of an edge out of it
  Buffer<std::uint64_t> first_ends_;  // by component: the rows of the first such edge
};

}  // namespace

PointTree boruvka(const NearestNeighbors& points, const DistinctRows& rows,
                  Reachability reachability, std::span<const double> given_cores) {
  return Boruvka(points, rows, reachability, given_cores).run();
}

}  // namespace bosket
