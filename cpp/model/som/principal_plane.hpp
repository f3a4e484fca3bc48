#pragma once

#include "base/random.hpp"
#include "centers/observations.hpp"

namespace bosket {

// Three rows: the weighted mean, and the first two principal axes, each as long as the standard
// deviation along it. An axis is zero if the rows have too few dimensions for it.
//
// It takes a fixed number of steps of orthogonal iteration, with correctly rounded sums. Axes of
// nearly equal spread may stay mixed, which does no harm to a start.
Matrix principal_plane(const Observations& data, Random random);

}  // namespace bosket
