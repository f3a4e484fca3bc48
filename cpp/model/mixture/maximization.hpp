// The M step of a Gaussian mixture, and EM with it. They see the rows only through their moments,
// so these may lie anywhere.
#pragma once

#include <functional>

#include "model/em.hpp"
#include "model/mixture/moments.hpp"

namespace bosket {

// The moments of all rows about the given origins. The shares do not depend on those.
using MomentsAbout = std::function<Moments(const Matrix& origins)>;

struct Estimate {
  Mixture mixture;
  double log_likelihood;  // that of the moments, for each unit of weight
};

// The M step, with each column's `ridge` added to its variances before they are constrained. It
// asks for the moments about `guesses` of the means, and again where those were so far off that the
// covariances lost digits. A Gaussian without mass keeps its guess, and has the ridge alone.
// `previous` is as for `constrained`.
Estimate maximize(const MomentsAbout& moments_about, Matrix guesses, Covariance kind,
                  const Vector& ridge, const Matrix* previous = nullptr);

using Expectation = std::function<Moments(const Mixture&, const Matrix& origins)>;

EmResult<Mixture> fit_mixture(const Expectation& expectation, Mixture start, const Vector& ridge,
                              const EmOptions& options);

}  // namespace bosket
