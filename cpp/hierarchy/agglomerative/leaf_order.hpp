#pragma once

#include "graph/dendrogram.hpp"
#include "metric/metric.hpp"

namespace bosket {

// Swaps the two parts of merges so that the distances between neighbouring leaves have the least
// sum (Bar-Joseph, Gifford and Jaakkola 2001). It takes cubic time and two square matrices.
void order_leaves_optimally(const Metric& metric, Matrix& linkage);

}  // namespace bosket
