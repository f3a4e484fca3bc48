#pragma once

#include "metric/metric.hpp"

namespace bosket {

// Fills the row-major matrix of distances from each row of `rows` to each of `columns`. If the two
// are one object, each pair is computed once.
void pairwise_distances(const Metric& rows, const Metric& columns, double* out);

}  // namespace bosket
