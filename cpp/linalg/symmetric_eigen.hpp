#pragma once

#include "linalg/matrix.hpp"

namespace bosket {

struct Eigensystem {
  Vector values;   // ascending
  Matrix vectors;  // orthonormal, one to a row
};

// Of the symmetric matrix with this upper triangle, by Householder's reduction and the implicit QR
// algorithm. Unlike Eigen's own, it can be interrupted.
Eigensystem symmetric_eigen(Matrix matrix);

}  // namespace bosket
