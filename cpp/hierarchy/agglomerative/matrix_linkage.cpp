// Any linkage on a triangle of all distances, by the generic algorithm of Müllner (2011).
//
// Merging in the textbook's order, and not in rounds, is deliberate: an updated distance is
// rounded, so another order gives other bits, and on data with ties another hierarchy.
//
// A cluster has a place in the triangle, and a name, which is its first row. Places decide how long
// the merges take; names decide ties.
#include <array>
#include <optional>

#include "graph/indexed_heap.hpp"
#include "graph/spanning_tree.hpp"
#include "hierarchy/agglomerative/condensed_matrix.hpp"
#include "hierarchy/agglomerative/lance_williams.hpp"
#include "hierarchy/agglomerative/linkage.hpp"
#include "kernels/table.hpp"
#include "runtime/sort.hpp"

namespace bosket {
namespace {

// Whether the triangle outgrows the cache, and finding neighbours costs far less than filling it.
bool repays_an_order(const Metric& metric) {
  const Embedding* embedding = metric.embedding();
  if (!embedding || metric.size() / (embedding->dimensions() + 16.0) < tuning::nearest_first)
    return false;
  return embedding->dimensions() <= (embedding->fit() == Embedding::Fit::loose ? 6 : 128);
}

// A merge misses the cache once for each cluster in a lower place. Rows with a close neighbour
// merge early, so putting them first spares about half of those misses.
Buffer<RowId> nearest_first(const Metric& metric) {
  Buffer<RowId> rows = row_range(0, metric.size());
  const Buffer<double> to_nearest = core_distances(metric, 2);
  parallel_sort(rows, [&](RowId row) { return to_nearest[row]; });
  return rows;
}

class MatrixLinkage {
 public:
  MatrixLinkage(const Metric& metric, Linkage method, Buffer<RowId> rows_by_place)
      : method_(method),
        size_(metric.size()),
        names_(std::move(rows_by_place)),
        distances_(size_),
        alive_(row_range(0, size_)),
        sizes_(size_, 1),
        penalties_(size_, 0),
        nearest_(size_),
        queue_(size_) {
    distances_.fill(metric, names_, [&](RowId low) { prepare_row(low); });
    for (RowId cluster = 0; cluster + 1 < size_; ++cluster) enqueue(cluster);
  }

  // Gives up rather than search rows again more often than it is allowed.
  std::optional<Edges> run(double searches) && {
    Edges merges;
    Stage stage("merging", size_ - 1);
    while (alive_.size() > 1) {
      if (queue_.empty())
        throw std::domain_error("The distances between clusters overflow. Rescale them.");
      auto [pair, a] = queue_.top();
      if (nearest_[a].place == stale) {
        if (--searches < 0) return std::nullopt;
        checkpoint();
        search_row(a);
        enqueue(a);
        continue;
      }
      if (is_geometric(method_)) pair.weight = std::sqrt(std::max(pair.weight, 0.0));
      merges.push_back(pair);
      merge(a, nearest_[a].place);
      stage.advance();
    }
    return merges;
  }

 private:
  static constexpr RowId stale = -1;

  // Of the clusters in higher places. If its place is `stale`, then none comes before this.
  struct Nearest {
    double distance = infinity;
    RowId name = 0;
    RowId place = stale;

    bool operator<(const Nearest& other) const {
      return distance < other.distance || (distance == other.distance && name < other.name);
    }
  };

  struct Findings {
    std::vector<RowId> lowered;  // now nearer to the union than they were to any
    Nearest to_union;
  };

  void prepare_row(RowId low) {
    const std::span distances(distances_[low] + low + 1, size_ - low - 1);
    if (is_geometric(method_)) {
      for (double& distance : distances) distance *= distance;
    }
    if (kernels().largest_magnitude({distances.data()}, 0, std::ssize(distances)) == infinity) {
      throw std::invalid_argument("Row " + std::to_string(names_[low]) +
                                  " is infinitely far from another. Only single linkage can "
                                  "work with that.");
    }
    search_row(low);
  }

  void search_row(RowId low) {
    const double* distances = distances_[low];
    const RowId first = low + 1;
    const auto [least, index, end] =
        kernels().least_sum(distances + first, &penalties_[first], size_ - first);
    auto place = static_cast<RowId>(first + index);
    for (RowId other = place + 1; other < first + end; ++other) {
      if (distances[other] + penalties_[other] == least && names_[other] < names_[place]) {
        place = other;
      }
    }
    nearest_[low] = {least, names_[place], place};
  }

  void enqueue(RowId cluster) {
    const Nearest& nearest = nearest_[cluster];
    if (nearest.distance == infinity) return queue_.remove(cluster);
    queue_.set(cluster, Edge::between(names_[cluster], nearest.name, nearest.distance));
  }

  // The union takes the lower place, a.
  void merge(RowId a, RowId b) {
    const auto [first, second] =
        std::ranges::minmax({a, b}, {}, [&](RowId x) { return names_[x]; });
    const LanceWilliams update{method_, sizes_[first], sizes_[second], nearest_[a].distance};
    names_[a] = names_[first];
    sizes_[a] += sizes_[b];
    penalties_[b] = infinity;
    queue_.remove(b);
    alive_.erase(std::ranges::lower_bound(alive_, b));

    const auto update_block = [&, a_is_first = a == first](Index begin, Index end) {
      const RowIds others = RowIds(alive_).subspan(begin, end - begin);
      return with_formula(update, [&](auto formula) {
        return update_from(others, a, b, [=](double from_a, double from_b, double size) {
          return a_is_first ? formula(from_a, from_b, size) : formula(from_b, from_a, size);
        });
      });
    };
    const auto join = [](Findings& all, const Findings& more) {
      all.lowered.insert(all.lowered.end(), more.lowered.begin(), more.lowered.end());
      all.to_union = std::min(all.to_union, more.to_union);
    };
    checkpoint();
    const Findings found = parallel_reduce(std::ssize(alive_), 1024, update_block, join);
    for (const RowId cluster : found.lowered) enqueue(cluster);
    nearest_[a] = found.to_union;
    enqueue(a);
  }

  // Updates the distances from some other clusters.
  template <class Formula>
  Findings update_from(RowIds others, RowId a, RowId b, Formula update) {
    const auto split = [&](RowId at) { return std::ranges::lower_bound(others, at); };
    const RowIds before(others.begin(), split(a)), between(split(a + 1), split(b));
    double *const row_a = distances_[a], *const row_b = distances_[b];

    std::vector<RowId> lowered;
    Nearest to_union;
    const auto update_row = [&](RowId x, double from_b) {
      const double from_a = row_a[x] = update(row_a[x], from_b, sizes_[x]);
      if (from_a <= to_union.distance) [[unlikely]] {
        to_union = std::min(to_union, {from_a, names_[x], x});
      }
    };
    down_columns(before, std::array{a, b}, [&, name = names_[a]](RowId x, double* own) {
      const Nearest offer{own[a] = update(own[a], own[b], sizes_[x]), name, a};
      Nearest& nearest = nearest_[x];
      if (offer.distance <= nearest.distance && !(nearest < offer)) [[unlikely]] {
        if (offer < nearest) lowered.push_back(x);
        nearest = offer;
      } else if (nearest.place == a || nearest.place == b) [[unlikely]] {
        nearest.place = stale;
      }
    });
    down_columns(between, std::array{b}, [&](RowId x, double* own) {
      update_row(x, own[b]);
      if (nearest_[x].place == b) [[unlikely]] {
        nearest_[x].place = stale;
      }
    });
    for (const RowId x : RowIds(split(b), others.end())) update_row(x, row_b[x]);
    return {std::move(lowered), to_union};
  }

  // Going down a column misses the cache at every step. The second-level cache can wait for more
  // lines at once than the first.
  template <class Columns, class Visit>
  void down_columns(RowIds rows, Columns columns, Visit visit) {
    constexpr Index lookahead = 64;
    const Index count = std::ssize(rows);
    for (Index at = -lookahead; at < count; ++at) {
      if (at + lookahead < count) {
        const double* ahead = distances_[rows[at + lookahead]];
        for (const RowId column : columns) __builtin_prefetch(ahead + column, 0, /*locality=*/2);
      }
      if (at >= 0) visit(rows[at], distances_[rows[at]]);
    }
  }

  Linkage method_;
  Index size_;
  Buffer<RowId> names_;
  CondensedMatrix distances_;
  Buffer<RowId> alive_;
  Buffer<double> sizes_;
  Buffer<double> penalties_;  // infinite for a cluster that is gone
  Buffer<Nearest> nearest_;
  IndexedHeap<Edge> queue_;
};

}  // namespace

Edges agglomerate(const Metric& metric, Linkage method) {
  if (method == Linkage::single) return spanning_tree(metric, {}).edges;
  const auto* dense = dynamic_cast<const DenseMetric*>(&metric);
  if (is_geometric(method) && dense) return merge_by_centers(*dense, method);
  if (repays_an_order(metric)) {
    // With ties, many rows may share one nearest neighbour, and each of its merges makes them all
    // stale. In the rows' own order the tie rule spares most of their searches; in this one they
    // could take cubic time, so a run that needs too many starts again in that order.
    const double searches = 4 * static_cast<double>(metric.size());  // fewer than 2 a row are usual
    auto merges = MatrixLinkage(metric, method, nearest_first(metric)).run(searches);
    if (merges) return *std::move(merges);
  }
  return *MatrixLinkage(metric, method, row_range(0, metric.size())).run(infinity);
}

}  // namespace bosket
