// Tiles of those distances between sparse rows whose bits depend on the order of all their terms.
#pragma once

#include "kernels/distance_tile.hpp"
#include "metric/metric.hpp"

namespace bosket {

// The formula's own bits, for a kind that kernel::SparseTile takes. The tile's rows are those of
// `table`, and its columns those of `others`.
void merge_sparse_rows(Distance kind, const SparseRows& table, const SparseRows& others,
                       const Tile& tile);

}  // namespace bosket
