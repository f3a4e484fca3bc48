// The k nearest neighbours. Of equally near rows the lowest is nearer, and within one index a row
// is its own neighbour like any other.
#pragma once

#include <functional>

#include "neighbors/nearest_search.hpp"

namespace bosket {

struct Neighbor {
  double distance;
  RowId row;
  RowId position;

  bool operator<(const Neighbor& other) const {
    return distance < other.distance || (distance == other.distance && row < other.row);
  }
};

// Row-major, k to a query, nearest first.
struct Neighbors {
  Buffer<RowId> rows;
  Buffer<double> distances;
};

// An index that answers such queries. The metric must outlive it.
class NearestNeighbors {
 public:
  explicit NearestNeighbors(const Metric& targets);

  const NeighborIndex& index() const { return index_; }
  RowIds lowest_rows() const { return lowest_rows_; }  // by node

  // By row. `queries` is the indexed metric itself, or new rows; 1 <= k <= the indexed rows.
  Neighbors find(const Metric& queries, Index k) const;

  // Calls use(query's position, its neighbours) in parallel.
  using Use = std::function<void(RowId, std::span<const Neighbor>)>;
  void for_each(const NeighborIndex& queries, Index k, const Use& use) const;

 private:
  NeighborIndex index_;
  Buffer<RowId> lowest_rows_;
};

}  // namespace bosket
