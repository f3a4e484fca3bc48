#pragma once

#include "base/matrix.hpp"

namespace bosket {

// A matrix, or a block or the transpose of one.
struct MatrixView {
  template <class Dense>
  MatrixView(const Dense& matrix)
      : data(matrix.data()),
        rows(matrix.rows()),
        columns(matrix.cols()),
        row_step(matrix.rowStride()),
        column_step(matrix.colStride()) {}

  const double* data;
  Index rows;
  Index columns;
  Index row_step;
  Index column_step;
};

// Eigen's own product would use neither the threads nor the wide vectors, and could not be stopped.
Matrix product(MatrixView left, MatrixView right);

}  // namespace bosket
