#pragma once

#include "metric/precomputed.hpp"
#include "runtime/buffer.hpp"

namespace bosket {

// Fills the row-major matrix of distances from each row of `rows` to each of `columns`. If the two
// are one object, each pair is computed once.
void pairwise_distances(const Metric& rows, const Metric& columns, double* out);

// The same rows with all their distances computed once, for searches that would ask for many.
class DistanceMatrix {
 public:
  explicit DistanceMatrix(const Metric& rows);
  DistanceMatrix(const DistanceMatrix&) = delete;

  const Metric& metric() const { return metric_; }

 private:
  Buffer<double> distances_;
  PrecomputedMetric metric_;
};

}  // namespace bosket
