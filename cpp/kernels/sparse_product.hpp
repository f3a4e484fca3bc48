#pragma once

#include "base/array.hpp"

namespace bosket::kernel {

// The products of a sparse row with some dense ones, which are stored by column, `stride` to each.
// That is a multiple of 8.
void sparse_products(const SparseRows& table, Index row, const double* dense, Index stride,
                     double* out);

}  // namespace bosket::kernel
