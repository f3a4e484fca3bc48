// A hierarchy as SciPy stores it. Every method here first gives its merges as Edges: the height,
// and one row of each of the two clusters.
#pragma once

#include "graph/edge.hpp"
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

// Renumbers labels below `count` by their first appearance. Negative labels stay.
inline void number_by_first_row(std::span<Index> labels, Index count) {
  Buffer<Label> numbers(count, noise);
  Label next = 0;
  serial_each(std::ssize(labels), [&](Index row) {
    if (labels[row] < 0) return;
    Label& number = numbers[labels[row]];
    if (number == noise) number = next++;
    labels[row] = number;
  });
}

}  // namespace bosket
