// Divisive clustering. The highest cluster splits first, and of equally high ones the one with the
// lowest row; the merges are those splits in reverse.
#pragma once

#include <functional>

#include "graph/edge.hpp"
#include "metric/dense.hpp"

namespace bosket {

// DIANA (Kaufman and Rousseeuw 1990). A cluster's height is its diameter.
Edges diana(const Metric& metric);

// Bisecting k-means (Steinbach, Karypis and Kumar 2000) on a squared Euclidean or cosine metric.
// A cluster's height is the square root of twice its inertia.
Edges bisect_by_kmeans(const DenseMetric& metric, Random random);

struct Split {
  double height;  // 0 if the rows are all alike: they then leave one by one
  Index middle;
};

// Splits down to single rows. split(rows) rearranges two or more ascending rows into two ascending
// parts; it may be called on several threads at once.
Edges divide(Index size, const std::function<Split(std::span<RowId>)>& split);

}  // namespace bosket
