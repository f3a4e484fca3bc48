// Approximate nearest neighbours by NN-descent (Dong, Charikar and Li 2011), from the leaves of
// random projection trees.
#pragma once

#include <optional>

#include "neighbors/nearest.hpp"

namespace bosket {

struct DescentOptions {
  Index k;            // neighbours besides the row itself
  double recall;      // the share of the true ones to find
  bool is_euclidean;  // whether the metric rises with the Euclidean distance in its embedding
};

struct ApproximateNeighbors {
  Neighbors neighbors;  // with the metric's own distances
  double recall;        // on a sample of the rows
};

// It goes on until a sample of the rows shows the recall, with three standard errors to spare. It
// gives nothing where that would cost as much as the exact search.
std::optional<ApproximateNeighbors> descend(const Metric& metric, const DescentOptions& options,
                                            Random random);

}  // namespace bosket
