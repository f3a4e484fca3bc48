// A mixture of Gaussians, with an optional uniform component for noise.
#pragma once

#include <stdexcept>

#include "kernels/gaussian.hpp"
#include "linalg/matrix.hpp"
#include "runtime/parallel.hpp"

namespace bosket {

// The volume, shape and orientation of the Gaussians: 'E' for equal, 'V' for varying, and 'I' for
// the identity's (Banfield and Raftery 1993).
struct Covariance {
  char volume, shape, orientation;

  bool spherical() const { return shape == 'I'; }
  bool diagonal() const { return orientation == 'I'; }
  bool tied() const { return volume == 'E' && shape == 'E' && orientation == 'E'; }
};

struct Mixture {
  Covariance kind;
  Vector weights;  // the Gaussians', and then that of the noise if there is any
  Matrix means;
  // A row for each Gaussian, or one if they are tied: a flat matrix, its diagonal, or one variance.
  Matrix covariances;
  Vector noise_log_widths;  // of its box, by column

  Index gaussians() const { return means.rows(); }
  Index components() const { return weights.size(); }
  Index dimensions() const { return means.cols(); }
  bool has_noise() const { return components() > gaussians(); }

  static Index covariance_rows(Covariance kind, Index gaussians) {
    return kind.tied() ? 1 : gaussians;
  }
  static Index covariance_columns(Covariance kind, Index dimensions) {
    return kind.spherical() ? 1 : kind.diagonal() ? dimensions : dimensions * dimensions;
  }
};

// Calls body(gaussian), where each has `size` numbers to go through. Large ones are a task each.
template <class Body>
void for_each_gaussian(Index gaussians, Index size, const Body& body) {
  if (size > 1024) return parallel_for(gaussians, body);
  for (Index at = 0; at < gaussians; ++at) body(at);
}

// A covariance that is singular to within rounding: `column` is constant, or follows from the
// columns before it.
struct Collapse : std::runtime_error {
  Collapse(Index covariance, Index dimension)
      : std::runtime_error("A covariance is singular."), component(covariance), column(dimension) {}
  Index component;
  Index column;
};

// The factors W with W' W = inverse(covariance), in the shape of the covariances; lower triangular.
// Throws the first Collapse.
Matrix precision_factors(const Mixture& mixture);

// A mixture, which must outlive this, made ready to evaluate.
class Densities {
 public:
  explicit Densities(const Mixture& mixture);

  const Mixture& mixture() const { return mixture_; }
  kernel::Gaussian gaussian(Index at) const;
  double log_noise() const { return log_scales_[mixture_.gaussians()]; }

  // The logarithm of weight times density, as [component][row].
  void evaluate(const kernel::GaussianBlock& block, double* out) const;

 private:
  const Mixture& mixture_;
  Matrix factors_;
  Vector log_scales_;
};

}  // namespace bosket
