// Lloyd's algorithm. Every step is the textbook's; bounds only spare distances.
#pragma once

#include "base/buffer.hpp"
#include "partition/observations.hpp"

namespace bosket {

struct LloydOptions {
  Index max_iter;
  double tolerance;  // stop once the centres' total squared shift is at most this
};

struct LloydResult {
  Matrix centers;
  Buffer<Label> labels;  // the nearest of those centres
  double inertia;
  Index iterations;
};

LloydResult lloyd(const Observations& data, Matrix centers, const LloydOptions& options);

// The weighted variance, averaged over the columns: the unit of a relative tolerance.
double mean_variance(const Observations& data);

}  // namespace bosket
