#pragma once

#include "hierarchy/partner_search.hpp"

namespace bosket {

// For few clusters in many dimensions, where an index prunes too little to repay itself.
//
// The squared distance between two centres is the mean of those between their rows, less each
// cluster's mean square about its own centre. A merge updates both without a subtraction and
// without a look at the rows, so the difference has a small, known error. It screens; the centres
// decide.
class CenterMatrix final : public PartnerSearch {
 public:
  CenterMatrix(ClusterCenters& centers, Buffer<RowId> names);

  void find_partners(RowIds clusters, Buffer<Partner>& partners) override;

 private:
  void catch_up(RowId kept, RowId absorbed, double share) override;
  Partner partner_of(RowId cluster, double* floors) const;

  Matrix between_;         // the mean squared distance between the rows of two clusters
  Buffer<double> within_;  // the mean squared distance of a cluster's rows from its centre
  Buffer<std::uint8_t> merged_;
  Buffer<RowId> living_;
};

}  // namespace bosket
