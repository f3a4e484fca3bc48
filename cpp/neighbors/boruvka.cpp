// Borůvka's algorithm: in each round every component takes its lightest edge to another.
//
// A point remembers its own lightest edge, which stays so until the two ends join, and a floor on
// the weight of any. So only points near a component's edge ever search, and a short list of
// neighbours answers the first rounds without a search.
#include "base/union_find.hpp"
#include "neighbors/spanning_tree.hpp"

namespace bosket {
namespace {

constexpr RowId none = -1;

// Everything goes by position in the index.
class Boruvka {
 public:
  Boruvka(const NearestNeighbors& points, const DistinctRows& rows, Reachability reachability)
      : tree_(points.index().tree()),
        search_(points.index(), points.index()),
        size_(tree_.size()),
        result_{Edges(size_ - 1), Buffer<double>(size_), Buffer<RowId>(size_)},
        cores_(size_),
        floors_(size_),
        partners_(size_, none),
        sets_(size_),
        components_(row_range(0, size_)),
        lightest_(size_),
        first_ends_(size_) {
    list_neighbors(points, rows, reachability);
    least_cores_ =
        tree_.summarize([&](NodeId leaf) { return std::ranges::min(of_leaf(cores_, leaf)); },
                        [](double a, double b) { return std::min(a, b); });
  }

  PointTree run() && {
    Stage stage("spanning tree", std::bit_width<std::size_t>(size_) - 1);
    for (int rounds_done = 0; edge_count_ < size_ - 1;) {
      begin_round();
      tree_.for_each_leaf([&](NodeId leaf) { search_from(leaf); });
      join_components();
      const int halvings = std::bit_width<std::size_t>(size_ / (size_ - edge_count_)) - 1;
      stage.advance(halvings - std::exchange(rounds_done, halvings));
    }
    return std::move(result_);
  }

 private:
  static constexpr RowId mixed = -1;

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
                      Reachability reachability) {
    const Index spare = tree_.dimensions() > 3 ? 8 : 3;
    const Index wanted = std::min(reachability.min_samples + spare, size_);
    listed_ = wanted <= 32 ? wanted : 0;
    neighbors_.resize(size_ * listed_);
    distances_.resize(size_ * listed_);
    const bool has_copies = rows.has_copies();
    points.for_each(points.index(), wanted, [&](RowId point, std::span<const Neighbor> nearest) {
      Index at = -1;
      for (Index counted = 0; counted < reachability.min_samples;) {
        ++at;
        counted += has_copies ? rows.count(nearest[at].row) : 1;
      }
      result_.core_distances[point] = nearest[at].distance;
      result_.lowest_twins[point] = nearest[0].row;
      floors_[point] = cores_[point] = reachability.alpha * nearest[at].distance;
      for (at = 0; at < listed_; ++at) {
        neighbors_[point * listed_ + at] = nearest[at].position;
        distances_[point * listed_ + at] = nearest[at].distance;
      }
    });
  }

  void begin_round() {
    parallel_each(size_, [&](Index point) {
      lightest_[point] = infinity;
      first_ends_[point] = UINT64_MAX;
    });
    parallel_each(size_, [&](Index point) {
      if (partners_[point] != none && components_[partners_[point]] == components_[point]) {
        partners_[point] = none;
      }
      const double weight = partners_[point] != none ? floors_[point] : consult_list(point);
      lower_atomically(lightest_[components_[point]], weight);
    });
    node_components_ = tree_.summarize(
        [&](NodeId leaf) {
          const auto [least, greatest] = std::ranges::minmax(of_leaf(components_, leaf));
          return least == greatest ? least : mixed;
        },
        [](RowId a, RowId b) { return a == b ? a : mixed; });
  }

  // The lightest listed edge out of the component. It is the point's own lightest if no point
  // beyond the list could match it.
  double consult_list(Index point) {
    if (listed_ == 0) return infinity;
    const Index first = point * listed_;
    const double horizon = distances_[first + listed_ - 1];
    if (floors_[point] >= horizon) return infinity;
    double least = infinity;
    RowId partner = none;
    for (Index at = first; at < first + listed_ && distances_[at] <= least; ++at) {
      const RowId other = neighbors_[at];
      if (components_[other] == components_[point]) continue;
      const double weight = std::max({distances_[at], cores_[point], cores_[other]});
      if (weight < least || (weight == least && precedes(other, partner))) {
        least = weight;
        partner = other;
      }
    }
    if (least < horizon) partners_[point] = partner;
    floors_[point] = std::min(least, horizon);
    return least;
  }

  // Searches for the leaf's points that might beat or tie their component's lightest edge.
  void search_from(NodeId leaf) {
    const RowId first = tree_[leaf].begin;
    NearestSearch::Limits limits;
    ByMember<double> weights;
    Mask searching = 0;
    for (const int query : Members(tree_[leaf].members())) {
      const RowId point = first + query;
      searching |= Mask{partners_[point] == none && floors_[point] <= lightest_of(point)} << query;
    }
    if (!searching) return;

    Mask open = searching;
    double widest_gap = 0, widest = 0;
    const auto tighten = [&] {
      widest = 0;
      for (const int query : Members(open)) {
        const double limit = lightest_of(first + query);
        if (limit < limits.distance[query]) search_.limit(limits, query, limit);
        open ^= Mask{limit < floors_[first + query]} << query;
        widest = std::max(widest, limit);
      }
      widest_gap = limits.widest_gap(open);
    };
    for (const int query : Members(searching)) {
      weights[query] = infinity;
      search_.limit(limits, query, lightest_of(first + query));
    }
    tighten();

    RowId own = components_[first + lowest(searching)];
    for (const int query : Members(searching)) {
      if (components_[first + query] != own) own = mixed;
    }
    bool improved = false;
    const auto foreign = [&](int query, RowId target, double) {
      return components_[target] != components_[first + query] &&
             cores_[target] <= limits.distance[query];
    };
    const auto offer = [&](int query, RowId target, double distance) {
      const RowId point = first + query;
      const double weight = std::max({distance, cores_[point], cores_[target]});
      if (weight > limits.distance[query]) return;
      if (weight == weights[query] && !precedes(target, partners_[point])) return;
      partners_[point] = target;
      search_.limit(limits, query, weights[query] = weight);
      lower_atomically(lightest_[components_[point]], weight);
      improved = true;
    };
    search_.walk(leaf, widest_gap, [&](NodeId node, double) {
      const RowId component = node_components_[node];
      if ((component == own && own != mixed) || least_cores_[node] > widest) return Step::skip;
      if (!tree_[node].is_leaf()) return Step::descend;
      search_.scan({leaf, outside(leaf, open, component)},
                   {node, outside(node, tree_[node].members(), own)}, limits, foreign, offer);
      if (std::exchange(improved, false)) tighten();
      return open ? Step::skip : Step::stop;
    });

    // The search was complete only up to its final limit.
    for (const int query : Members(searching)) {
      const RowId point = first + query;
      if (weights[query] > limits.distance[query]) partners_[point] = none;
      floors_[point] = std::max(floors_[point], limits.distance[query]);
    }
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
    const auto ends = [&](Index point) -> std::uint64_t {
      if (partners_[point] == none || floors_[point] > lightest_[components_[point]]) {
        return UINT64_MAX;
      }
      const auto [low, high] = std::minmax(tree_.order()[point], tree_.order()[partners_[point]]);
      return std::uint64_t(low) << 32 | high;
    };
    const Buffer<RowId> contenders =
        parallel_select(size_, [&](Index point) { return ends(point) != UINT64_MAX; });
    parallel_each(std::ssize(contenders), [&](Index at) {
      lower_atomically(first_ends_[components_[contenders[at]]], ends(contenders[at]));
    });
    parallel_blocks(std::ssize(contenders), light_block, [&](Index begin, Index end) {
      std::vector<Edge> joined;
      for (const RowId point : std::span(contenders).subspan(begin, end - begin)) {
        if (ends(point) == first_ends_[components_[point]] && sets_.join(point, partners_[point])) {
          joined.push_back(Edge::between(point, partners_[point], floors_[point]));
        }
      }
      std::ranges::copy(joined, result_.edges.begin() + edge_count_.fetch_add(std::ssize(joined)));
    });
    parallel_each(size_, [&](Index point) { components_[point] = sets_.find(components_[point]); });
  }

  const KdTree& tree_;
  NearestSearch search_;
  Index size_;
  PointTree result_;
  std::atomic<Index> edge_count_ = 0;

  Buffer<double> cores_;  // times alpha
  Buffer<double> least_cores_;
  Index listed_ = 0;
  Buffer<RowId> neighbors_;
  Buffer<double> distances_;

  Buffer<double> floors_;   // no edge out of the point's component is lighter from this point
  Buffer<RowId> partners_;  // if not `none`, the other end of its lightest, which weighs the floor

  UnionFind sets_;
  Buffer<RowId> components_;
  Buffer<RowId> node_components_;
  Buffer<double> lightest_;           // by component: the weight of an edge out of it
  Buffer<std::uint64_t> first_ends_;  // by component: the rows of the first such edge
};

}  // namespace

PointTree boruvka(const NearestNeighbors& points, const DistinctRows& rows,
                  Reachability reachability) {
  return Boruvka(points, rows, reachability).run();
}

}  // namespace bosket
