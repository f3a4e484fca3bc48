// Dense linear algebra in parallel and with checkpoints, by bands on Eigen's kernels.
#pragma once

#include "kernels/dense.hpp"
#include "linalg/matrix.hpp"

namespace bosket {

// A matrix, or a block or the transpose of one.
struct MatrixView : kernel::MatrixBlock {
  template <class Dense>
  MatrixView(const Dense& matrix)
      : MatrixBlock{const_cast<double*>(matrix.data()), matrix.rows(), matrix.cols(),
                    matrix.outerStride(), !Dense::IsRowMajor} {}
};

Matrix product(MatrixView left, MatrixView right);

// Writes the inverse of a covariance's Cholesky factor. Returns the first column that has no more
// variance left than rounding could give it, or -1.
Index inverse_cholesky(Eigen::Ref<const Matrix> covariance, Eigen::Ref<Matrix> inverse);

// Orthonormal directions, one to a column, along which the rows of `sample` spread widely: the
// widest columns, after so many steps of subspace iteration towards the principal axes.
Matrix principal_axes(const Matrix& sample, Index count, int steps);

struct Eigensystem {
  Vector values;   // ascending
  Matrix vectors;  // orthonormal, one to a row
};

// Of the symmetric matrix with this upper triangle, by Householder's reduction and the implicit QR
// algorithm. Unlike Eigen's own, it can be interrupted.
Eigensystem symmetric_eigen(Matrix matrix);

}  // namespace bosket
