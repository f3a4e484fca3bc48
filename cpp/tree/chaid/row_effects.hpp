// Goodman's (1979) row effects model, by which SPSS tests a target of ordered classes.
#pragma once

#include "linalg/matrix.hpp"

namespace bosket {

// Twice the log-likelihood that a table gains over its `expected` counts under independence, when
// each row may tilt these by exp(slope * score). No row or column is empty. Where the best slopes
// are infinite, it is the limit.
double row_effects_statistic(const Matrix& counts, const Matrix& expected, const Vector& scores);

}  // namespace bosket
