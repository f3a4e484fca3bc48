// Clusters as valleys of a reachability plot with steep sides: the xi method of the OPTICS paper,
// with the correction of Schubert and Gertz (2018).
#pragma once

#include "runtime/buffer.hpp"

namespace bosket {

struct XiOptions {
  double xi;
  Index min_samples;
  Index min_cluster_size;
  bool predecessor_correction;
};

// `plot` and `predecessors` go by place in the ordering, and a predecessor is a place or -1.
// Returns the first and the last place of each cluster, inner clusters before those around them.
Buffer<Index> xi_clusters(std::span<const double> plot, std::span<const Index> predecessors,
                          const XiOptions& options);

}  // namespace bosket
