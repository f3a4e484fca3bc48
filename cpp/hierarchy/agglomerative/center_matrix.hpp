#pragma once

#include "hierarchy/agglomerative/nearest_clusters.hpp"

namespace bosket {

// For few clusters in many dimensions, where an index prunes too little to repay itself.
//
// The squared distance between two centres is the mean of those between their rows, less each
// cluster's mean square about its own centre. A merge updates both without a subtraction and
// without a look at the rows, so the difference has a small, known error and can filter.
class CenterMatrix final : public NearestClusters {
 public:
  CenterMatrix(ClusterCenters& centers, Buffer<RowId> names);

  void find_nearest(RowIds clusters, Buffer<Nearest>& nearest) override;

 private:
  void catch_up(RowId kept, RowId absorbed, double share) override;
  Nearest nearest_to(RowId cluster, double* lower_bounds) const;

  Matrix between_;         // the mean squared distance between the rows of two clusters
  Buffer<double> within_;  // the mean squared distance of a cluster's rows from its centre
  Buffer<std::uint8_t> merged_;
  Buffer<RowId> living_;
};

}  // namespace bosket
