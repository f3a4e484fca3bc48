// For each row, the least distance within which the rows, itself included, weigh min_samples.
// Infinite if they never do.
#pragma once

#include "neighbors/nearest.hpp"

namespace bosket {

Buffer<double> weighted_core_distances(const NearestNeighbors& points, Weights weights,
                                       Index min_samples);
Buffer<double> weighted_core_distances(const SparseRows& graph, Weights weights, Index min_samples);

}  // namespace bosket
