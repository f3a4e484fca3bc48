#include "validity/micro_clusters.hpp"

namespace bosket {

const DenseMetric* as_norm(const Metric& metric) {
  const auto* dense = dynamic_cast<const DenseMetric*>(&metric);
  if (!dense) return nullptr;
  const auto [kind, p] = dense->formula();
  const bool convex = kind == Distance::euclidean || kind == Distance::manhattan ||
                      kind == Distance::chebyshev || (kind == Distance::minkowski && p >= 1);
  return convex ? dense : nullptr;
}

MicroClusters::MicroClusters(const DenseMetric& metric, const Clustering& clustering)
    : metric_(metric) {
  std::vector<RowIds> groups;
  for (Index cluster = 0; cluster < clustering.count(); ++cluster) {
    const RowIds members = clustering.members(cluster);
    for (Index first = 0; first < std::ssize(members); first += size) {
      groups.push_back(members.subspan(first, std::min(size, std::ssize(members) - first)));
    }
  }
  means_.resize(std::ssize(groups), metric.dimensions());
  summaries_.resize(groups.size());
  parallel_each(means_.rows(), 16, [&](Index at) {
    Matrix rows(std::ssize(groups[at]), metric.dimensions());
    metric.embed(groups[at], rows.data());
    Vector weights(rows.rows());
    std::ranges::transform(groups[at], weights.begin(),
                           [&](RowId row) { return clustering.weights[row]; });
    means_.row(at) = (weights / weights.sum()).transpose() * rows;
    const Label cluster = clustering.labels[groups[at][0]];
    summaries_[at] = {cluster, weights.sum() / clustering.weight(cluster),
                      gamma_n(4 * size) * rows.cwiseAbs().colwise().maxCoeff().sum()};
  });
  numbers_ = row_range(0, means_.rows());
  mean_metric_.emplace(rows_of(means_), metric.formula());
}

void MicroClusters::bound(RowIds rows, Matrix& bounds) const {
  for_each_run</*for_sums=*/true>(metric_, rows, *mean_metric_, numbers_,
                                  [&](Index at, Index first, auto distances) {
                                    for (const double distance : distances) {
                                      const auto& [cluster, share, rounding] = summaries_[first++];
                                      bounds(at, cluster) += share * (distance - rounding);
                                    }
                                  });
}

}  // namespace bosket
