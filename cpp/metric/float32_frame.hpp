// Float32 copies of embedded rows, for filter and refine.
#pragma once

#include <vector>

#include "linalg/matrix.hpp"
#include "metric/metric.hpp"

namespace bosket {

// Up to `count` embedded rows, evenly spaced through the metric.
Matrix embedded_sample(const Metric& metric, Index count);

// The frame of such a copy: float32((embedded - origin) * scale).
//
// The origin lies amid the rows, so an offset such as a timestamp's costs no precision. The scale
// is a power of two that brings a typical row near 1, whatever the unit.
struct Float32Frame {
  Float32Frame() = default;
  explicit Float32Frame(const Matrix& sample);

  void convert(const double* embedded, Index count, float* out, float* squared_lengths) const;

  Vector origin;
  double scale = 1;
};

}  // namespace bosket
