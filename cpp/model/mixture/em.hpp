// Expectation maximisation (Dempster, Laird and Rubin 1977). It sees the rows only through their
// moments, so they may lie anywhere.
#pragma once

#include <functional>
#include <vector>

#include "model/mixture/moments.hpp"

namespace bosket {

// The moments of all rows about the given origins. The shares do not depend on those.
using MomentsAbout = std::function<Moments(const Matrix& origins)>;

struct Estimate {
  Mixture mixture;
  double log_likelihood;  // that of the moments, for each unit of weight
};

// The M step, with each column's `ridge` added to its variances. It asks for the moments about
// `guesses` of the means, and again where those were so far off that the covariances lost digits. A
// Gaussian without mass keeps its guess, and has the ridge alone. A spherical one takes the least
// of the columns'.
Estimate maximize(const MomentsAbout& moments_about, Matrix guesses, Covariance kind,
                  const Vector& ridge);

struct EmOptions {
  Index max_iter;
  double tolerance;  // stop once the log-likelihood changes by less
  Vector ridge;
  double log_likelihood = -infinity;  // of the step before the first
};

struct EmResult {
  Mixture mixture;
  std::vector<double> log_likelihoods;  // before each M step
  bool converged;
};

using Expectation = std::function<Moments(const Mixture&, const Matrix& origins)>;

EmResult em(const Expectation& expectation, Mixture mixture, const EmOptions& options);

}  // namespace bosket
