#include "partition/lloyd.hpp"

#include "base/parallel.hpp"
#include "partition/assignment.hpp"
#include "partition/relocation.hpp"

namespace bosket {

LloydResult lloyd(const Observations& data, Matrix centers, const LloydOptions& options) {
  Stage stage("k-means steps", options.max_iter);
  Assignment assignment(data, centers);
  ClusterSums sums(data, centers.rows());

  Index iterations = 0;
  double shift = infinity;
  do {
    sums.apply(assignment.update(centers));
    sums.apply(relocate_into_empty_clusters(data, centers.rows(), sums, assignment));
    sums.mend(assignment.rows(), assignment.labels().data());
    shift = sums.update(centers);
    stage.advance();
  } while (++iterations < options.max_iter && shift > options.tolerance);

  assignment.update(centers);
  const double total =
      inertia(data, assignment.centers(), assignment.rows(), assignment.labels().data());
  return {std::move(centers), std::move(assignment).take_labels(), total, iterations};
}

double mean_variance(const Observations& data) {
  const Buffer<RowId> rows = row_range(0, data.size());
  const Buffer<Label> labels(data.size(), 0);
  ClusterSums sums(data, 1);
  sums.apply(arrivals(rows, labels.data()));
  Matrix mean(1, data.dimensions());
  sums.write_mean(0, mean.data());
  const double total =
      data.spherical()
          ? std::max(1 - mean.squaredNorm(), 0.0)
          : inertia(data, *Centers::prepare(data, mean), rows, labels.data()) / sums.weight(0);
  return total / static_cast<double>(data.dimensions());
}

}  // namespace bosket
