#include "centers/centers.hpp"
#include "centers/cluster_sums.hpp"
#include "validity/indices.hpp"

namespace bosket {

ClusterMeans cluster_means(const Metric& metric, Labelling labelling) {
  const Observations data(metric, labelling.weights);
  ClusterMeans found{Matrix::Zero(labelling.count, data.dimensions())};
  ClusterSums(data, labelling.count, labelling.labels).update(found.means);
  found.squares = distances_to(data, *Centers::prepare(data, found.means), labelling.labels);
  return found;
}

}  // namespace bosket
