#include "density/hdbscan/weighted_cores.hpp"

#include "metric/subset.hpp"
#include "neighbors/weight_sums.hpp"

namespace bosket {
namespace {

// Some rows of a metric, as queries against all of them.
class Queries final : public Metric {
 public:
  Queries(const Metric& whole, RowIds rows) : whole_(whole), rows_(rows), subset_(whole, rows) {}

  Index size() const override { return subset_.size(); }
  const Embedding* embedding() const override { return subset_.embedding(); }
  const SparseEmbedding* sparse_embedding() const override { return subset_.sparse_embedding(); }
  double distance(RowId row, const Metric&, RowId column) const override {
    return whole_.distance(rows_[row], whole_, column);
  }
  void tile(const Tile& tile) const override {
    Buffer<RowId> rows(tile.rows.size());
    std::ranges::transform(tile.rows, rows.begin(), [&](RowId row) { return rows_[row]; });
    whole_.tile({rows, whole_, tile.columns, tile.out, tile.stride, tile.limits});
  }

 private:
  const Metric& whole_;
  RowIds rows_;
  Subset subset_;
};

// A row or a node, at some distance.
struct Weighed {
  double distance;
  double weight;
  std::int32_t id;
};

struct Quantile {
  Weighed item;
  bool reached;  // if not, the item is the farthest
  double distance() const { return reached ? item.distance : infinity; }
};

// The item with which `total` comes to `needed`, if they are added nearest first. There is at least
// one. Quickselect takes linear time.
Quantile weighted_quantile(std::span<Weighed> items, CompensatedSum total, double needed) {
  while (items.size() > 1) {
    if (std::ssize(items) > light_block) checkpoint();
    const std::size_t half = items.size() / 2;
    std::ranges::nth_element(items, items.begin() + half, {}, &Weighed::distance);
    CompensatedSum with_half = total;
    for (const Weighed& item : items.first(half)) with_half += item.weight;
    if (with_half.value() >= needed) {
      items = items.first(half);
    } else {
      items = items.subspan(half), total = with_half;
    }
  }
  return {items[0], (total += items[0].weight).value() >= needed};
}

// Core distances from a tree that holds the coordinates. Nodes within a core distance count by
// their total weight, so only the rows near its sphere are looked at. One for each thread.
class CoreSearch {
 public:
  CoreSearch(const Metric& metric, const WeightSums& weights, double min_samples)
      : metric_(metric),
        tree_(weights.tree),
        weights_(weights),
        norm_(metric.embedding()->norm()),
        needed_(min_samples),
        query_(tree_.dimensions()) {}

  // The embedding may order the rows a little otherwise than the metric, so its answer is only the
  // middle of a bracket, which widens until it holds the metric's.
  double core_distance(RowId row) {
    metric_.embedding()->embed({&row, 1}, query_.data());
    const double guess = distance(row, embedded_quantile());
    for (const double factor : {1 + 0x1p-30, 1 + 0x1p-12, 1.05, 1.5, 9.0}) {
      if (const auto core = between(row, guess / factor, guess * factor)) return *core;
    }
    return between(row, 0, infinity).value_or(infinity);
  }

 private:
  // The position of the row that completes the weight, by reduced distances. The boxes' nearest and
  // farthest points bracket it, and each round halves the boxes that reach into the bracket.
  RowId embedded_quantile() {
    CompensatedSum inside;
    double lower = 0, upper = infinity;
    const auto sort_in = [&](NodeId node) {
      const auto [near, far] = reach(node);
      if (near > upper) return;
      if (far < lower) return weights_.add(inside, node);
      nears_.push_back({near, weights_.by_node[node].value(), node});
      fars_.push_back({far, nears_.back().weight, node});
    };
    open_ = {{.id = KdTree::root}};
    for (bool halved = true; std::exchange(halved, false); std::swap(open_, nears_)) {
      nears_.clear(), fars_.clear();
      for (const Weighed& item : open_) {
        const KdTree::Node& node = tree_[item.id];
        halved |= !node.is_leaf();
        node.is_leaf() ? sort_in(item.id) : (sort_in(node.left), sort_in(node.right()));
      }
      if (nears_.empty()) return 0;  // by rounding; any guess will do
      if (!halved) continue;
      lower = weighted_quantile(nears_, inside, needed_).item.distance;
      upper = weighted_quantile(fars_, inside, needed_).item.distance;
    }
    rows_.clear();
    for (const Weighed& leaf : open_) {
      for_each_row(leaf.id, [&](RowId at, double reduced) {
        if (reduced < lower) return weights_.add_position(inside, at);
        if (reduced <= upper) rows_.push_back({reduced, weights_.by_position[at], at});
      });
    }
    return rows_.empty() ? 0 : weighted_quantile(rows_, inside, needed_).item.id;
  }

  // The core distance, if it lies between two distances.
  std::optional<double> between(RowId row, double low, double high) {
    const Embedding& embedding = *metric_.embedding();
    const double inner = low > 0 ? embedding.reduced_bounds(low).inner : -1;
    const double outer = high < infinity ? embedding.reduced_bounds(high).outer : infinity;
    CompensatedSum inside;
    rows_.clear();
    for (waiting_ = {KdTree::root}; !waiting_.empty();) {
      const NodeId node = waiting_.back();
      waiting_.pop_back();
      const auto [near, far] = reach(node);
      if (near > outer) continue;
      if (far <= inner) {
        weights_.add(inside, node);
      } else if (!tree_[node].is_leaf()) {
        waiting_.insert(waiting_.end(), {tree_[node].left, tree_[node].right()});
      } else {
        for_each_row(node, [&](RowId at, double reduced) {
          if (reduced <= inner) return weights_.add_position(inside, at);
          if (reduced <= outer) rows_.push_back({distance(row, at), weights_.by_position[at], at});
        });
      }
    }
    if (rows_.empty() || inside.value() >= needed_) return std::nullopt;
    const double core = weighted_quantile(rows_, inside, needed_).distance();
    return low <= core && core <= high ? std::optional(core) : std::nullopt;
  }

  double distance(RowId row, RowId position) const {
    return metric_.distance(row, metric_, tree_.order()[position]);
  }

  // A step of the reduced distance. Rounding is monotone, so boxes enclose their rows' values.
  double extended(double reduced, double side) const {
    if (norm_ == Norm::l2) return reduced + side * side;
    return norm_ == Norm::l1 ? reduced + std::abs(side) : std::max(reduced, std::abs(side));
  }

  // The least and the greatest reduced distance from the query to a box.
  std::pair<double, double> reach(NodeId node) const {
    double near = 0, far = 0;
    for (Index at = 0; at < tree_.dimensions(); ++at) {
      const double above = query_[at] - tree_.low(node)[at],
                   below = tree_.high(node)[at] - query_[at];
      near = extended(near, std::min({above, below, 0.0}));
      far = extended(far, std::max(above, below));
    }
    return {near, far};
  }

  // Calls visit(position, reduced distance from the query).
  template <class Visit>
  void for_each_row(NodeId leaf, Visit visit) {
    if (++scans_ % 1024 == 0) checkpoint();
    const Index size = tree_[leaf].size();
    ByMember<double> reduced;
    std::fill_n(reduced.begin(), size, 0.0);
    for (Index dimension = 0; dimension < tree_.dimensions(); ++dimension) {
      const double *values = tree_.panel(leaf).coordinate(dimension), own = query_[dimension];
      for (Index at = 0; at < size; ++at) reduced[at] = extended(reduced[at], own - values[at]);
    }
    for (RowId at = 0; at < size; ++at) visit(tree_[leaf].begin + at, reduced[at]);
  }

  const Metric& metric_;
  const KdTree& tree_;
  const WeightSums& weights_;
  const Norm norm_;
  const double needed_;
  std::vector<double> query_;
  std::vector<Weighed> open_, nears_, fars_, rows_;
  std::vector<NodeId> waiting_;
  Index scans_ = 0;
};

void settle_in_tree(const NeighborIndex& index, Weights weights, Index min_samples, RowIds rows,
                    Buffer<double>& cores) {
  const WeightSums sums(index.tree(), weights);
  Stage stage("core distances", std::ssize(rows));
  parallel_blocks(std::ssize(rows), 32, [&](Index begin, Index end) {
    CoreSearch search(index.metric(), sums, min_samples);
    for (const RowId row : rows.subspan(begin, end - begin)) cores[row] = search.core_distance(row);
    stage.advance(end - begin);
  });
}

void settle_by_all_pairs(const Metric& metric, Weights weights, Index min_samples, RowIds rows,
                         Buffer<double>& cores) {
  constexpr Index height = 32, width = 256;
  const Index size = metric.size();
  const Buffer<RowId> all = row_range(0, size);
  budget_threads(size * (height * sizeof(double) + sizeof(Weighed)));
  PerThread<Buffer<double>> bands;
  Stage stage("core distances", std::ssize(rows));
  parallel_blocks(std::ssize(rows), height, [&](Index begin, Index end) {
    const RowIds own = rows.subspan(begin, end - begin);
    double* distances = room_for(bands.local(), height * size);
    for (Index left = 0; left < size; left += width, checkpoint()) {
      metric.tile({own, metric, RowIds(all).subspan(left, std::min(width, size - left)),
                   distances + left, size});
    }
    Buffer<Weighed> others(size);
    for (const RowId row : own) {
      for (const RowId other : all) others[other] = {*distances++, weights[other], other};
      cores[row] = weighted_quantile(others, {}, min_samples).distance();
    }
    stage.advance(end - begin);
  });
}

// The distance at which the neighbours, nearest first, come to weigh so much; -1 if they never do.
double distance_to_weigh(std::span<const Neighbor> nearest, Weights weights, Index min_samples) {
  CompensatedSum total;
  for (const Neighbor& neighbor : nearest) {
    if ((total += weights[neighbor.row]).value() >= min_samples) return neighbor.distance;
  }
  return -1;
}

}  // namespace

// Light rows need more than min_samples neighbours, and ask again for four times as many. Once
// that is very many, they list none.
Buffer<double> weighted_core_distances(const NearestNeighbors& points, Weights weights,
                                       Index min_samples) {
  const NeighborIndex& index = points.index();
  const Index size = index.metric().size(), dimensions = index.tree().dimensions();
  // With each dimension a sphere cuts more of the boxes, and among few rows it cuts them all.
  const bool boxes_help =
      index.layout() == NeighborIndex::Layout::direct && size >= (Index{1} << 3 * dimensions) / 2;
  const Index most = std::min(boxes_help ? Index{32} << dimensions : size, size / 8);
  Buffer<double> cores(size);
  Buffer<RowId> waiting = row_range(0, size);
  for (Index k = min_samples; k <= most && !waiting.empty(); k *= 4) {
    const auto settle = [&](const NeighborIndex& queries) {
      points.for_each(queries, k, [&](RowId position, std::span<const Neighbor> nearest) {
        cores[waiting[queries.tree().order()[position]]] =
            distance_to_weigh(nearest, weights, min_samples);
      });
    };
    if (std::ssize(waiting) == size) {
      settle(index);
    } else {
      const Queries queries(index.metric(), waiting);
      settle(NeighborIndex(queries, index));
    }
    std::erase_if(waiting, [&](RowId point) { return cores[point] >= 0; });
  }
  if (waiting.empty()) return cores;
  boxes_help ? settle_in_tree(index, weights, min_samples, waiting, cores)
             : settle_by_all_pairs(index.metric(), weights, min_samples, waiting, cores);
  return cores;
}

Buffer<double> weighted_core_distances(const SparseRows& graph, Weights weights,
                                       Index min_samples) {
  Buffer<double> cores(graph.rows);
  parallel_each(graph.rows, 256, [&](RowId row) {
    std::vector<Weighed> stored = {{0, weights[row], row}};
    graph.for_each(row, [&](RowId other, double distance) {
      if (other != row) stored.push_back({distance, weights[other], other});
    });
    cores[row] = weighted_quantile(stored, {}, min_samples).distance();
  });
  return cores;
}

}  // namespace bosket
