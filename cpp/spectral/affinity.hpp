// The graphs that spectral clustering makes of rows.
#pragma once

#include "graph/adjacency.hpp"
#include "metric/metric.hpp"

namespace bosket {

// Writes exp(-gamma distance^2) for all pairs.
void gaussian_affinities(const Metric& metric, double gamma, double* out);

// (A + A') / 2 with ascending neighbours, where row i of A has the `count` entries that start at
// i * count. Each row's columns are distinct.
Adjacency symmetrized(Index nodes, Index count, const RowId* columns, Weights values);

}  // namespace bosket
