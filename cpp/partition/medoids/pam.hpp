// k-medoids by swapping. Rows of weight zero take no part; at least `clusters` others must exist.
#pragma once

#include "metric/metric.hpp"

namespace bosket {

struct PamOptions {
  Index clusters;
  bool eager;      // FasterPAM: make each swap that helps at once, and not only the best of all
  Index max_iter;  // passes over the candidates
  double budget;   // bytes for distances
};

struct PamResult {
  Buffer<RowId> medoids;
  double cost;
  Index iterations;
  bool converged;
};

// Starts from the given rows, or if there are none from BUILD (Kaufman and Rousseeuw 1990). Of
// equally good swaps, that which brings in the lowest row, and then takes out the lowest, is made.
PamResult pam(const Metric& metric, Weights weights, RowIds start, const PamOptions& options);

// The first of the best results from random starts. It takes the rows in random order: on sorted
// data, eager swaps would creep along a row at a time.
PamResult random_pam(const Metric& metric, Weights weights, Index starts, Random random,
                     const PamOptions& options);

struct ClaraOptions {
  Index clusters;
  Index samples;
  Index sample_size;  // at least `clusters`
  double budget;
};

// PAM on samples, each of which holds the best medoids so far; the judge is the cost on all rows.
Buffer<RowId> clara(const Metric& metric, Weights weights, Random random,
                    const ClaraOptions& options);

}  // namespace bosket
