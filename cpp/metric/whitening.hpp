#pragma once

#include "linalg/matrix.hpp"

namespace bosket {

// (rows - origin) * transform, in which the Mahalanobis distance is the Euclidean one. Each entry
// is summed in order and without fusing, so a row gets the same bits in any table.
Matrix whiten(DenseRows rows, std::span<const double> origin, const Matrix& transform);

}  // namespace bosket
