// The passes of a mixture over the rows. Each holds one block of responsibilities at a time.
#pragma once

#include "base/random.hpp"
#include "model/mixture/mixture.hpp"

namespace bosket {

struct WeightedRows {
  DenseRows table;
  Weights weights;
  Index first_row = 0;    // where these rows begin, if they are a part of a larger table
  bool has_gaps = false;  // NaN for missing cells, which the starts do not take
};

// What an M step needs of some rows. Those of other rows, about the same origins, merge by adding.
struct Moments {
  Moments() = default;
  Moments(Covariance kind, Index components, const Matrix& origins);
  void operator+=(const Moments& other);

  Vector masses;  // by component
  Matrix firsts;  // by Gaussian, as in kernel::MomentSums
  Matrix seconds;
  double log_likelihood = 0;
};

// The E step: each row is shared among the components by its posterior probabilities.
Moments expected_moments(const WeightedRows& rows, const Mixture& mixture, const Matrix& origins);

// For a start: each row goes wholly to its label, or is shared at random.
Moments labelled_moments(const WeightedRows& rows, const Label* labels, Covariance kind,
                         const Matrix& origins);
Moments random_moments(const WeightedRows& rows, Random random, Covariance kind,
                       const Matrix& origins);

// The log-likelihood of the rows; that of the rows with their likeliest components, which the ICL
// uses (Biernacki, Celeux and Govaert 2000); and the rows' weight.
Eigen::Array3d log_likelihoods(const WeightedRows& rows, const Mixture& mixture);

struct Posterior {
  Buffer<Label> labels;  // the likeliest component, the lowest of equals; the uniform one is noise
  Buffer<double> log_densities;  // not finite where every density vanishes
  Matrix probabilities;          // empty unless asked for
};

Posterior posterior(const WeightedRows& rows, const Densities& densities, bool with_probabilities);

}  // namespace bosket
