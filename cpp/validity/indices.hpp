// The parts of the validity indices that look at the rows. Labels are as
// Clustering takes them, and there are two clusters or more.
#pragma once

#include <map>

#include "linalg/matrix.hpp"
#include "metric/metric.hpp"

namespace bosket {

struct Labelling {
  const Label* labels;
  Index count;
  Weights weights;
};

struct ClusterMeans {
  Matrix means;
  Buffer<double> squares;  // each row's squared distance to its own
};
ClusterMeans cluster_means(const Metric& metric, Labelling labelling);

// Each row's (b - a) / max(a, b), where a is its mean distance within its cluster and b the least
// to another (Rousseeuw 1987). It is 0 for a row alone, and NaN for one that takes no part.
Buffer<double> silhouettes(const Metric& metric, Labelling labelling);

struct Extremes {
  double separation;  // the least distance between rows of different clusters
  double diameter;    // the greatest within one
};
Extremes extremes(const Metric& metric, Labelling labelling);

// Each cluster's validity in DBCV (Moulavi and others 2014), from -1 to 1.
Buffer<double> density_validities(const Metric& metric, Labelling labelling, Index dimensions);

// For each size of cluster, how many there are.
using Margin = std::map<Index, Index>;

// The mean mutual information of random tables with these margins (Vinh, Epps and Bailey 2010).
double expected_mutual_information(const Margin& rows, const Margin& columns, Index total);

}  // namespace bosket
