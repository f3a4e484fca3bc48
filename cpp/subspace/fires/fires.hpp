// The middle of FIRES (Kriegel, Kröger, Renz and Wurst 2005): from the clusters of single columns
// to the groups of them that approximate a subspace cluster. DBSCAN does the other steps.
#pragma once

#include <vector>

#include "base/array.hpp"

namespace bosket {

// The rows whose value in a column lies in [low, high].
struct BaseCluster {
  Index column;
  double low;
  double high;
};

struct FiresOptions {
  double least_part;  // in rows: a split leaves no smaller part
  Index neighbors;    // the paper's k
  Index min_shared;   // its mu
  Index min_merges;   // its minClu
};

struct Approximation {
  std::vector<Index> bases;  // ascending; at least two
  Index common_rows;
};

std::vector<Approximation> approximate_clusters(const DenseRows& table,
                                                std::span<const BaseCluster> bases,
                                                const FiresOptions& options);

}  // namespace bosket
