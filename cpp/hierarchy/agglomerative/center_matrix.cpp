#include "hierarchy/agglomerative/center_matrix.hpp"

#include "metric/tiles.hpp"

namespace bosket {

CenterMatrix::CenterMatrix(ClusterCenters& centers, Buffer<RowId> names)
    : NearestClusters(centers, std::move(names)),
      between_(large_matrix(count(), count())),
      within_(count(), 0.0),
      merged_(count(), false),
      living_(row_range(0, count())) {
  const DenseMetric points(rows_of(centers.rounded()), {Distance::sqeuclidean});
  pairwise_distances(points, points, between_.data());
}

void CenterMatrix::catch_up(RowId kept, RowId absorbed, double share) {
  const double rest = 1 - share;
  within_[kept] = rest * rest * within_[kept] + share * share * within_[absorbed] +
                  rest * share * between_(kept, absorbed);
  merged_[kept] = true;
  living_.erase(std::ranges::lower_bound(living_, absorbed));
  for (const RowId other : living_) {
    between_(other, kept) = between_(kept, other) =
        rest * between_(kept, other) + share * between_(absorbed, other);
  }
}

void CenterMatrix::find_nearest(RowIds clusters, Buffer<Nearest>& nearest) {
  const Index block = block_for(4 * (count() + centers_.rounded().cols()));
  parallel_blocks(std::ssize(clusters), block, [&](Index begin, Index end) {
    Buffer<double> lower_bounds(count());
    for (const RowId cluster : clusters.subspan(begin, end - begin)) {
      nearest[cluster] = nearest_to(cluster, lower_bounds.data());
    }
  });
}

NearestClusters::Nearest CenterMatrix::nearest_to(RowId cluster, double* lower_bounds) const {
  // Means of positive terms gain 5 roundings a merge, from d + 2 at first; the centres, which
  // decide, gain as many. Three such means enter a difference, and 512 leaves room to spare.
  const double rounding = gamma_n(512.0 * (between_.cols() + centers_.rounded().cols()));
  const double* between = between_.row(cluster).data();
  const double size = centers_.size(cluster), within = within_[cluster];
  double upper_bound = infinity;
  for (Index at = 0; at < count(); ++at) {
    const RowId other = living_[at];
    const double square = between[other] - within - within_[other];
    const double error = rounding * between[other] + underflow_error;
    const double factor = centers_.factor(size, centers_.size(other));
    lower_bounds[at] = factor * (square - error);
    if (lower_bounds[at] < upper_bound && other != cluster) [[unlikely]] {
      upper_bound = std::min(upper_bound, factor * (square + error));
    }
  }

  Nearest best{infinity, gone};
  for (Index at = 0; at < count(); ++at) {
    const RowId other = living_[at];
    if (lower_bounds[at] > upper_bound || other == cluster) continue;
    // Until one of two clusters merges, the matrix has the very bits of the formula.
    const double cost = merged_[cluster] || merged_[other]
                            ? centers_.cost(cluster, other)
                            : centers_.factor(size, centers_.size(other)) * between[other];
    if (beats({cost, other}, best)) best = {cost, other};
  }
  return best;
}

}  // namespace bosket
