// Eigen's dense types in NumPy's layout.
#pragma once

#include <Eigen/Core>

#include "runtime/buffer.hpp"
#include "runtime/system.hpp"

namespace bosket {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Vector = Eigen::VectorXd;

// Uninitialised, and on huge pages if it fills any.
inline Matrix large_matrix(Index rows, Index columns) {
  Matrix matrix(rows, columns);
  prefer_huge_pages(matrix.data(), matrix.size() * sizeof(double));
  return matrix;
}

inline DenseRows rows_of(const Matrix& matrix) {
  return {.values = {.data = matrix.data()}, .rows = matrix.rows(), .columns = matrix.cols()};
}

}  // namespace bosket
