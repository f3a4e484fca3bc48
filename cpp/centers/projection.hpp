#pragma once

#include "metric/float32_frame.hpp"

namespace bosket {

// A wide row in a quarter of its columns: its leading principal components, and the length of what
// they leave. Projections are no farther apart than their rows, and so give lower bounds. These are
// tight for centres, whose residuals have mostly averaged out.
class Projection {
 public:
  static bool repays(Index rows, const Matrix& centers);

  Projection(const Metric& metric, const Float32Frame& frame);

  Index dimensions() const { return axes_.cols() + 1; }

  // As Float32Frame::convert. It overwrites `embedded`.
  void convert(Eigen::Ref<Matrix> embedded, float* out, float* squared_lengths) const;

  // Of a squared distance between projections, in units of their squared lengths.
  double relative_error() const;

 private:
  Float32Frame frame_;
  Matrix axes_;
};

}  // namespace bosket
