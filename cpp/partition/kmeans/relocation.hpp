#pragma once

#include "centers/assignment.hpp"

namespace bosket {

// Gives each empty cluster, in order, the row that is farthest from its centre, together with that
// row's copies, so that a weight and repeated rows fare alike. A row is passed over if it has no
// weight, lies on its centre, or would leave its own cluster empty. Returns the moves.
Moves relocate_into_empty_clusters(const Observations& data, Index clusters,
                                   const ClusterSums& sums, Assignment& assignment);

}  // namespace bosket
