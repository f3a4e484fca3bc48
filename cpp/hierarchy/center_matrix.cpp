#include "hierarchy/center_matrix.hpp"

#include "base/parallel.hpp"
#include "metric/pairwise.hpp"

namespace bosket {

CenterMatrix::CenterMatrix(ClusterCenters& centers, Buffer<RowId> names)
    : PartnerSearch(centers, std::move(names)),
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

void CenterMatrix::find_partners(RowIds clusters, Buffer<Partner>& partners) {
  const Index block = block_for(4 * (count() + centers_.rounded().cols()));
  parallel_blocks(std::ssize(clusters), block, [&](Index begin, Index end) {
    Buffer<double> floors(count());
    for (const RowId cluster : clusters.subspan(begin, end - begin)) {
      partners[cluster] = partner_of(cluster, floors.data());
    }
  });
}

PartnerSearch::Partner CenterMatrix::partner_of(RowId cluster, double* floors) const {
  // A few roundings for each column and each merge, in the means and in the centres, many times
  // over.
  const double rounding =
      0x1p-44 * static_cast<double>(between_.cols() + centers_.rounded().cols());
  const double* between = between_.row(cluster).data();
  const double size = centers_.size(cluster), within = within_[cluster];
  double ceiling = infinity;
  for (Index at = 0; at < count(); ++at) {
    const RowId other = living_[at];
    const double square = between[other] - within - within_[other];
    const double error = rounding * between[other] + 0x1p-1000;
    const double factor = centers_.factor(size, centers_.size(other));
    floors[at] = factor * (square - error);
    if (floors[at] < ceiling && other != cluster) [[unlikely]] {
      ceiling = std::min(ceiling, factor * (square + error));
    }
  }

  Partner best{infinity, gone};
  for (Index at = 0; at < count(); ++at) {
    const RowId other = living_[at];
    if (floors[at] > ceiling || other == cluster) continue;
    // Until one of two clusters merges, the matrix has the very bits of the formula.
    const double cost = merged_[cluster] || merged_[other]
                            ? centers_.cost(cluster, other)
                            : centers_.factor(size, centers_.size(other)) * between[other];
    if (beats({cost, other}, best)) best = {cost, other};
  }
  return best;
}

}  // namespace bosket
