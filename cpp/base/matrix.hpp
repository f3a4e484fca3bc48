// Eigen's dense types in NumPy's layout.
#pragma once

#include <Eigen/Core>

#include "base/array.hpp"

namespace bosket {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Vector = Eigen::VectorXd;

inline DenseRows rows_of(const Matrix& matrix) {
  return {.values = {.data = matrix.data()}, .rows = matrix.rows(), .columns = matrix.cols()};
}

}  // namespace bosket
