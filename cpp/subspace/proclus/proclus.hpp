// PROCLUS (Aggarwal, Procopiuc, Wolf, Yu and Park 1999): k-medoids in which each medoid measures
// distance in columns of its own. The segmental distance is the mean of |x - medoid| over them.
#pragma once

#include "base/random.hpp"
#include "linalg/matrix.hpp"

namespace bosket {

using Subspace = std::vector<std::int32_t>;  // ascending columns

struct ProclusOptions {
  Index clusters;
  Subspace columns;   // those that may be chosen
  Index total_dims;   // over all clusters; each gets two, if there are two columns
  Index sample_size;  // the rows on which medoids compete
  Index restarts;
  Index patience;  // a climb ends after so many rounds without a gain
};

struct ProclusResult {
  Buffer<RowId> medoids;
  std::vector<Subspace> dims;
  double cost = infinity;  // the mean segmental distance of a row to its cluster's mean
};

ProclusResult proclus(const DenseRows& table, const ProclusOptions& options, Random random);

// From each row to each centre.
Matrix segmental_distances(const DenseRows& table, const Matrix& centers,
                           const std::vector<Subspace>& dims);

}  // namespace bosket
