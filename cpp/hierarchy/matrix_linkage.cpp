// Any linkage on a triangle of all distances, by the generic algorithm of Müllner (2011).
//
// Merging in the textbook's order, and not in rounds, is deliberate: an updated distance is
// rounded, so another order gives other bits, and on data with ties another hierarchy.
#include "base/indexed_heap.hpp"
#include "base/parallel.hpp"
#include "hierarchy/lance_williams.hpp"
#include "kernels/table.hpp"
#include "metric/precomputed.hpp"

namespace bosket {
namespace {

class MatrixLinkage {
 public:
  MatrixLinkage(const Metric& metric, Linkage method)
      : method_(method),
        size_(metric.size()),
        triangle_(size_ * (size_ - 1) / 2),
        alive_(row_range(0, size_)),
        sizes_(size_, 1),
        penalties_(size_, 0),
        nearest_(size_),
        bounds_(size_),
        queue_(size_) {
    measure(metric);
    for (RowId cluster = 0; cluster + 1 < size_; ++cluster) enqueue(cluster);
  }

  Edges run() && {
    Edges merges;
    Stage stage("merging", size_ - 1);
    while (alive_.size() > 1) {
      const RowId a = queue_.top().item, b = nearest_[a];
      if (b == stale) {
        checkpoint();
        search_row(a);
        enqueue(a);
        continue;
      }
      const double height = bounds_[a];
      merges.push_back({is_geometric(method_) ? std::sqrt(std::max(height, 0.0)) : height, a, b});
      merge(a, b);
      stage.advance();
    }
    return merges;
  }

 private:
  static constexpr RowId stale = -1;

  // Indexed by the higher cluster.
  double* row(Index low) { return triangle_.data() + CondensedMetric::row_offset(size_, low); }

  void measure(const Metric& metric) {
    constexpr Index height = 128, width = 256;
    Stage stage("distances", std::ssize(triangle_));
    parallel_blocks(size_ - 1, height, [&](Index top, Index bottom) {
      Buffer<double> tile(height * width);
      for (Index left = top; left < size_; left += width) {
        checkpoint();
        const Index right = std::min(left + width, size_);
        metric.tile({.rows = RowIds(alive_).subspan(top, bottom - top),
                     .other = metric,
                     .columns = RowIds(alive_).subspan(left, right - left),
                     .out = tile.data(),
                     .stride = width});
        if (is_geometric(method_)) {
          for (double& distance : tile) distance *= distance;
        }
        for (Index low = top; low < bottom; ++low) {
          const Index first = std::max(left, low + 1);
          std::copy_n(&tile[(low - top) * width + first - left], right - first, row(low) + first);
        }
      }
      for (auto low = static_cast<RowId>(top); low < bottom; ++low) {
        if (kernels().largest_magnitude({row(low)}, low + 1, size_) == infinity) {
          throw std::invalid_argument("Row " + std::to_string(low) +
                                      " is infinitely far from another. Only single linkage can "
                                      "work with that.");
        }
        search_row(low);
        stage.advance(size_ - 1 - low);
      }
    });
  }

  void search_row(RowId low) {
    const kernel::Least least =
        kernels().least_sum(row(low) + low + 1, &penalties_[low + 1], size_ - low - 1);
    bounds_[low] = least.value;
    nearest_[low] = static_cast<RowId>(low + 1 + least.index);
  }

  void enqueue(RowId cluster) {
    if (bounds_[cluster] == infinity) return queue_.remove(cluster);
    queue_.set(cluster, {bounds_[cluster], cluster});
  }

  // The union takes a's place.
  void merge(RowId a, RowId b) {
    const LanceWilliams update{method_, sizes_[a], sizes_[b], bounds_[a]};
    sizes_[a] += sizes_[b];
    penalties_[b] = infinity;
    queue_.remove(b);
    alive_.erase(std::ranges::lower_bound(alive_, b));

    const auto update_block = [&](Index begin, Index end) {
      std::vector<RowId> lowered;
      // Going down a column misses the cache at every step. The second-level cache can wait for
      // more lines at once than the first.
      constexpr Index lookahead = 64;
      for (Index at = begin - lookahead; at < end; ++at) {
        if (at + lookahead < end && alive_[at + lookahead] < b) {
          const RowId ahead = alive_[at + lookahead];
          __builtin_prefetch(row(ahead) + b, /*write=*/0, /*locality=*/2);
          if (ahead < a) __builtin_prefetch(row(ahead) + a, /*write=*/0, /*locality=*/2);
        }
        if (at < begin) continue;
        const RowId x = alive_[at];
        if (x == a) continue;
        double& from_a = x < a ? row(x)[a] : row(a)[x];
        from_a = update(from_a, x < b ? row(x)[b] : row(b)[x], sizes_[x]);
        if (x > b) continue;
        const RowId before = nearest_[x];
        if (x < a && from_a <= bounds_[x] && (from_a < bounds_[x] || a <= before)) {
          if (from_a < bounds_[x]) lowered.push_back(x);
          bounds_[x] = from_a;
          nearest_[x] = a;
        } else if (before == a || before == b) {
          nearest_[x] = stale;
        }
      }
      return lowered;
    };
    parallel_reduce(std::ssize(alive_), 1024, 0, update_block,
                    [&](int, const std::vector<RowId>& lowered) {
                      for (const RowId cluster : lowered) enqueue(cluster);
                    });
    search_row(a);
    enqueue(a);
  }

  Linkage method_;
  Index size_;
  Buffer<double> triangle_;
  Buffer<RowId> alive_;
  Buffer<double> sizes_;
  Buffer<double> penalties_;  // infinite for a cluster that is gone

  // Among the higher clusters: the nearest and its distance, or `stale` and a lower bound.
  Buffer<RowId> nearest_;
  Buffer<double> bounds_;
  IndexedHeap<std::pair<double, RowId>> queue_;
};

}  // namespace

Edges merge_by_matrix(const Metric& metric, Linkage method) {
  return MatrixLinkage(metric, method).run();
}

}  // namespace bosket
