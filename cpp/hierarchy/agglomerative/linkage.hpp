// Agglomerative clustering. Each step merges the closest two clusters; a cluster is known by its
// first row, and of equally close pairs the lowest goes first.
#pragma once

#include "graph/dendrogram.hpp"
#include "graph/edge.hpp"
#include "metric/dense.hpp"
#include "metric/metric.hpp"

namespace bosket {

enum class Linkage { single, complete, average, weighted, ward, centroid, median };

// Whether the method is defined on centres in Euclidean space. These work on squared distances.
constexpr bool is_geometric(Linkage method) { return method >= Linkage::ward; }

// The merges, in order. It needs a matrix of all distances unless the method is single, or is
// geometric and the metric is Euclidean on dense rows.
Edges agglomerate(const Metric& metric, Linkage method);

// Only clusters that the graph links may merge; its components are linked by their closest rows.
// Between the rows that are not linked, the methods that are not geometric see no distance.
Edges agglomerate(const Metric& metric, Linkage method, const SparseRows& connectivity);
Index count_parts(const SparseRows& connectivity);

Edges merge_by_centers(const DenseMetric& metric, Linkage method);

// Swaps the two parts of merges so that the distances between neighbouring leaves have the least
// sum (Bar-Joseph, Gifford and Jaakkola 2001). It takes cubic time and two square matrices.
void order_leaves_optimally(const Metric& metric, Matrix& linkage);

}  // namespace bosket
