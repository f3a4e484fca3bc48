// The likeliest covariances of equal volume, shape or orientation (Celeux and Govaert 1995).
#pragma once

#include "model/mixture/mixture.hpp"

namespace bosket {

// `own` has a row for each Gaussian: the covariance of its rows, or for a diagonal kind their
// variances. `shares` sum to 1. The result is in the layout of Mixture::covariances.
//
// Five kinds have no closed form. They take two cycles of conditional maximisation from the
// `previous` covariances, if there are any, so the likelihood never falls (Meng and Rubin 1993).
Matrix constrained(Covariance kind, const Vector& shares, Matrix own, const Matrix* previous);

}  // namespace bosket
