// Rows to start k-means from.
#pragma once

#include "centers/observations.hpp"

namespace bosket {

// Greedy k-means++ (Arthur and Vassilvitskii 2007): for each centre it draws 2 + ln k rows in
// proportion to weight times distance from the centres so far, and keeps the best of them.
Buffer<RowId> kmeans_plusplus(const Observations& data, Index clusters, Random random);

}  // namespace bosket
