#pragma once

#include "linalg/matrix.hpp"
#include "validity/clustering.hpp"

namespace bosket {

// The weighted mean of each cluster's unit vectors.
class MeanDirections {
 public:
  // Nothing, unless the metric is the cosine. It must outlive the result.
  static std::unique_ptr<MeanDirections> under_cosine(const Metric& metric,
                                                      const Clustering& clustering);
  virtual ~MeanDirections() = default;

  // By cluster and row: the mean cosine between the row and the cluster's members.
  virtual Matrix mean_cosines(RowIds rows) const = 0;
};

}  // namespace bosket
