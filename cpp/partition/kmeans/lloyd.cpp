#include "partition/kmeans/lloyd.hpp"

#include "centers/assignment.hpp"

namespace bosket {

Moves Membership::follow(const Matrix& centers, bool relocate) {
  sums.apply(assignment.update(centers));
  Moves relocated =
      relocate ? relocate_into_empty_clusters(data, centers.rows(), sums, assignment) : Moves();
  sums.apply(relocated);
  sums.recompute_if_cancelled(assignment.rows(), assignment.labels().data());
  return relocated;
}

double Membership::inertia() const {
  return bosket::inertia(data, assignment.centers(), assignment.rows(), assignment.labels().data());
}

LloydResult lloyd(const Observations& data, Matrix centers, const LloydOptions& options) {
  Stage stage("k-means iterations", options.max_iter);
  Membership clusters(data, centers);
  Index iterations = 0;
  double shift = infinity;
  do {
    clusters.follow(centers, /*relocate=*/true);
    shift = clusters.sums.update(centers);
    stage.advance();
  } while (++iterations < options.max_iter && shift > options.tolerance);
  clusters.assignment.update(centers);
  const double total = clusters.inertia();
  return {std::move(centers), std::move(clusters.assignment).take_labels(), total, iterations};
}

double mean_variance(const Observations& data) {
  const Buffer<RowId> rows = row_range(0, data.size());
  const Buffer<Label> labels = parallel_fill(data.size(), 0);
  const ClusterSums sums(data, 1, labels.data());
  const Matrix mean = sums.means();
  const double total =
      data.spherical()
          ? std::max(1 - mean.squaredNorm(), 0.0)
          : inertia(data, *Centers::prepare(data, mean), rows, labels.data()) / sums.weight(0);
  return total / static_cast<double>(data.dimensions());
}

}  // namespace bosket
