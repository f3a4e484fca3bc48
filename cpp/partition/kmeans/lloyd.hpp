// Lloyd's algorithm. Every step is the textbook's; bounds only spare distances.
#pragma once

#include "centers/assignment.hpp"
#include "centers/observations.hpp"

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

// Clusters of some rows, which keep their bounds and sums while the centres move: the part of a
// step that runs where the rows are. The outcome depends on the last centres alone. A call that
// throws leaves the labels ahead of the sums, and the object must then be dropped.
struct Membership {
  Membership(const Observations& rows, const Matrix& start)
      : data(rows), assignment(rows, start), sums(rows, start.rows()) {}

  // With `relocate`, empty clusters get rows, and those moves are returned.
  Moves follow(const Matrix& centers, bool relocate);
  double inertia() const;

  const Observations& data;
  Assignment assignment;
  ClusterSums sums;
};

// Gives each empty cluster, in order, the row that is farthest from its centre, together with that
// row's copies, so that a weight and repeated rows fare alike. A row is passed over if it has no
// weight, lies on its centre, or would leave its own cluster empty. Returns the moves.
Moves relocate_into_empty_clusters(const Observations& data, Index clusters,
                                   const ClusterSums& sums, Assignment& assignment);

}  // namespace bosket
