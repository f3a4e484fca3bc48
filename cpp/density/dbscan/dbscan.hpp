// DBSCAN (Ester, Kriegel, Sander and Xu 1996), without neighbour lists.
//
// A row is a core if the weight within eps of it, its own included, reaches min_samples. Cores
// within eps of each other share a cluster. Clusters are numbered by their first core row, and any
// other row joins the lowest-numbered cluster with a core within eps. That is what the paper's scan
// gives when it takes the rows in order.
#pragma once

#include "metric/metric.hpp"

namespace bosket {

struct DbscanOptions {
  double eps;
  double min_samples;
  Weights weights;
};

struct DbscanResult {
  Buffer<Index> labels;
  Buffer<Index> core_rows;
};

DbscanResult dbscan(const Metric& metric, const DbscanOptions& options);

// On a square sparse matrix of distances, in which absent pairs are far apart. A row's neighbours
// are those stored in that row, so the matrix need not be symmetric.
DbscanResult dbscan(const SparseRows& graph, const DbscanOptions& options);

// For each row of such a matrix, the lowest label among its columns within eps. Columns that are
// not cores have the label `noise`.
Buffer<Index> lowest_labels_within(const SparseRows& graph, double eps, const Label* labels);

}  // namespace bosket
