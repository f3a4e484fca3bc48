#pragma once

#include <optional>

#include "hierarchy/agglomerative/nearest_clusters.hpp"
#include "metric/subset.hpp"
#include "neighbors/nearest_search.hpp"

namespace bosket {

// The index follows the centres as they move, and is built anew when half of them have gone, so a
// merge costs about log n however few merges can be made at once.
class CenterIndex final : public NearestClusters {
 public:
  // `rows` indexes the rows, and lends its transform.
  CenterIndex(ClusterCenters& centers, Buffer<RowId> names, const NeighborIndex& rows);

  void find_nearest(RowIds clusters, Buffer<Nearest>& nearest) override;

  void merge_all(const Edges& pairs) override;

 private:
  void catch_up(RowId kept, RowId absorbed, double share) override;
  void rebuild();
  void update_least_sizes(NodeId leaf);
  void search_from(LeafPart queries, Buffer<Nearest>& nearest) const;

  const NeighborIndex& rows_;
  DenseMetric all_;
  Buffer<RowId> indexed_;
  std::optional<Subset> subset_;
  std::optional<NeighborIndex> index_;
  std::optional<NearestSearch> search_;

  Buffer<RowId> positions_;     // by cluster
  Buffer<RowId> clusters_;      // by position
  Buffer<NodeId> leaves_;       // by position
  Buffer<Mask> living_;         // by leaf
  Buffer<Mask> asking_;         // by leaf
  Buffer<double> least_sizes_;  // by node; infinite if no cluster is left in it
};

}  // namespace bosket
