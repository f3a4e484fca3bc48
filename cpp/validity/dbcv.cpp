#include "graph/spanning_tree.hpp"
#include "metric/tiles.hpp"
#include "validity/clustering.hpp"
#include "validity/indices.hpp"

namespace bosket {
namespace {

double power(double base, Index exponent) {
  double result = 1;
  for (; exponent > 0; exponent /= 2, base *= base) result *= exponent % 2 ? base : 1;
  return result;
}

// The part of a cluster that DBCV looks at: the inner nodes of its spanning tree.
struct Skeleton {
  std::vector<RowId> rows;
  double sparseness = 0;  // the heaviest edge between them
};

// Sets the all-points core distances of a cluster's members, and returns those that are not copies
// of an earlier one.
Buffer<RowId> measure_cores(const Metric& metric, const Clustering& clustering, Index cluster,
                            Index dimensions, Buffer<double>& cores) {
  // In units of the least distance so far, no power overflows.
  struct Density {
    double unit = infinity;
    double total = 0;
    bool is_copy = false;
  };
  const RowIds members = clustering.members(cluster);
  std::vector<Density> densities(members.size());
  for_each_run(metric, members, metric, members, [&](Index at, Index other, auto distances) {
    auto& [unit, total, is_copy] = densities[at];
    for (const double distance : distances) {
      if (distance == 0) {
        is_copy |= other < at;
      } else {
        if (distance < unit) total *= power(distance / std::exchange(unit, distance), dimensions);
        total += clustering.weights[members[other]] * power(unit / distance, dimensions);
      }
      ++other;
    }
  });
  Buffer<RowId> distinct;
  for (std::size_t at = 0; at < members.size(); ++at) {
    const auto [unit, total, is_copy] = densities[at];
    const double others = clustering.weight_beside(members[at]);
    cores[members[at]] = total > 0 ? unit * std::pow(total / others, -1.0 / dimensions) : 0;
    if (!is_copy) distinct.push_back(members[at]);
  }
  return distinct;
}

// A tree too small to have inner nodes, or inner edges, counts whole.
Skeleton skeleton_of(RowIds rows, const Edges& tree, Buffer<RowId>& degrees) {
  for (const Edge& edge : tree) {
    for (const RowId end : {edge.low, edge.high}) ++degrees[end];
  }
  Skeleton skeleton;
  std::ranges::copy_if(rows, std::back_inserter(skeleton.rows),
                       [&](RowId row) { return degrees[row] > 1 || rows.size() <= 2; });
  for (const Edge& edge : tree) {
    if (std::min(degrees[edge.low], degrees[edge.high]) > 1 || skeleton.rows.size() == 1 ||
        rows.size() <= 2) {
      skeleton.sparseness = std::max(skeleton.sparseness, edge.weight);
    }
  }
  return skeleton;
}

}  // namespace

Buffer<double> density_validities(const Metric& metric, Labelling labelling, Index dimensions) {
  const Clustering clustering(labelling.labels, labelling.count, labelling.weights,
                              row_range(0, metric.size()));
  Buffer<double> cores(metric.size()), sparsenesses(labelling.count);
  Buffer<RowId> degrees(metric.size(), 0), inner;
  Stage stage("DBCV", 2 * std::ssize(clustering.members()));
  for (Index cluster = 0; cluster < labelling.count; ++cluster) {
    const Buffer<RowId> rows = measure_cores(metric, clustering, cluster, dimensions, cores);
    const Skeleton skeleton = skeleton_of(rows, prim(metric, rows, cores), degrees);
    inner.insert(inner.end(), skeleton.rows.begin(), skeleton.rows.end());
    sparsenesses[cluster] = skeleton.sparseness;
    stage.advance(std::ssize(clustering.members(cluster)));
  }

  Buffer<double> gaps(inner.size(), infinity);
  for_each_run(metric, inner, metric, inner, [&](Index at, Index first, auto distances) {
    for (const double distance : distances) {
      const RowId other = inner[first++];
      if (labelling.labels[other] == labelling.labels[inner[at]]) continue;
      gaps[at] = std::min(gaps[at], std::max({distance, cores[inner[at]], cores[other]}));
    }
    if (first == std::ssize(inner)) stage.advance();
  });

  Buffer<double> validities(labelling.count, 1);
  for (std::size_t at = 0; at < inner.size(); ++at) {
    const Label cluster = labelling.labels[inner[at]];
    const double gap = gaps[at], spread = sparsenesses[cluster];
    // A row alone has no density, and would otherwise score best of all.
    const bool alone = clustering.weight_beside(inner[at]) <= 0;
    const double validity = alone || gap == spread ? 0 : (gap - spread) / std::max(gap, spread);
    validities[cluster] = std::min(validities[cluster], validity);
  }
  return validities;
}

}  // namespace bosket
