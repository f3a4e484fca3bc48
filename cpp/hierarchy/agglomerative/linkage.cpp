#include "hierarchy/agglomerative/linkage.hpp"

#include "graph/spanning_tree.hpp"

namespace bosket {

Edges agglomerate(const Metric& metric, Linkage method) {
  if (method == Linkage::single) return spanning_tree(metric, {}).edges;
  const auto* dense = dynamic_cast<const DenseMetric*>(&metric);
  if (is_geometric(method) && dense) return merge_by_centers(*dense, method);
  return merge_by_matrix(metric, method);
}

}  // namespace bosket
