#pragma once

#include <optional>

#include "linalg/matrix.hpp"
#include "metric/dense.hpp"
#include "validity/clustering.hpp"

namespace bosket {

// The metric, if it comes from a norm and so is convex.
const DenseMetric* as_norm(const Metric& metric);

// Each cluster as the means of compact micro-clusters. By Jensen's inequality, the mean distance to
// one is at least the distance to its mean, which rules out most rival clusters at a sixty-fourth
// of the cost.
class MicroClusters {
 public:
  MicroClusters(const DenseMetric& metric, const Clustering& clustering);

  // Adds lower bounds on the mean distances from the rows to each cluster.
  void bound(RowIds rows, Matrix& bounds) const;

 private:
  static constexpr Index size = 64;
  struct Summary {
    Label cluster;
    double share;
    double rounding;  // how far off the mean may be
  };

  const DenseMetric& metric_;
  Matrix means_;
  std::vector<Summary> summaries_;
  Buffer<RowId> numbers_;
  std::optional<DenseMetric> mean_metric_;
};

}  // namespace bosket
