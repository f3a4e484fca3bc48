// A hierarchy as SciPy stores it. Every method here first gives its merges as Edges: the height,
// and one row of each of the two clusters.
#pragma once

#include "graph/edge.hpp"
#include "graph/labels.hpp"
#include "linalg/matrix.hpp"
#include "runtime/parallel.hpp"

namespace bosket {

// Row i of the linkage matrix makes cluster n + i: its two parts, the lower number first, the
// height, and the size.
using LinkageMatrix = Eigen::Ref<const Matrix>;

Matrix linkage_matrix(const Edges& merges);

inline Index cluster_size(const Matrix& linkage, Index cluster) {
  return cluster <= linkage.rows() ? 1
                                   : static_cast<Index>(linkage(cluster - linkage.rows() - 1, 3));
}

// For each row and each merge, where its leaves begin in the dendrogram's order.
Buffer<RowId> first_leaves(const Matrix& linkage);

// The clusters after the first `merges` rows, numbered by their first row.
Buffer<Index> cut(LinkageMatrix linkage, Index merges);

}  // namespace bosket
