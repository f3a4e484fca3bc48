// Model-based agglomeration (Banfield and Raftery 1993; Fraley 1998), to start EM from.
#pragma once

#include "linalg/matrix.hpp"

namespace bosket {

// The linkage matrix of the merges that each lose the least likelihood under spherical Gaussians of
// varying volume; the first pair of equals. A cluster of n rows with the sum of squares W costs
// n log((W + s) / n), where s is the mean variance of the columns. Memory is quadratic.
Matrix agglomerate_gaussians(Matrix rows);

}  // namespace bosket
