// Expectation maximisation (Dempster, Laird and Rubin 1977), for any model.
#pragma once

#include <cmath>
#include <vector>

#include "runtime/job.hpp"

namespace bosket {

struct EmOptions {
  Index max_iter;
  double tolerance;                   // stop once the log-likelihood changes by less
  double log_likelihood = -infinity;  // of the step before the first
};

template <class Model>
struct EmResult {
  Model model;
  std::vector<double> log_likelihoods;  // before each M step, for each unit of weight
  bool converged = false;
};

// step(model) takes an E step and an M step, and returns the E step's log-likelihood.
template <class Model, class Step>
EmResult<Model> em(Model start, const EmOptions& options, const Step& step) {
  Stage stage("EM steps", options.max_iter);
  EmResult<Model> run{std::move(start)};
  double before = options.log_likelihood;
  while (!run.converged && std::ssize(run.log_likelihoods) < options.max_iter) {
    const double now = step(run.model);
    run.converged = std::abs(now - before) < options.tolerance;
    run.log_likelihoods.push_back(before = now);
    stage.advance();
  }
  return run;
}

}  // namespace bosket
