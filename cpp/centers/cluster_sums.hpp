#pragma once

#include <atomic>
#include <vector>

#include "centers/observations.hpp"

namespace bosket {

// A row that changes cluster. It comes from `noise` when it had none.
struct Move {
  RowId row;
  Label from;
  Label to;
};

// Lists of moves, applied in this order.
using Moves = std::vector<std::vector<Move>>;

// Every row, from no cluster to its label.
Moves initial_moves(RowIds rows, const Label* labels);

// The weighted sum of each cluster's rows. Those of other rows merge by adding.
class ClusterTotals {
 public:
  ClusterTotals(Index clusters, Index dimensions, bool spherical);
  ClusterTotals& operator+=(const ClusterTotals& other);

  Index clusters() const { return high_.rows(); }
  Index dimensions() const { return high_.cols(); }
  bool spherical() const { return spherical_; }

  // The totals as plain numbers, a row for each cluster, so that they can leave the process.
  Matrix packed() const;
  static ClusterTotals unpacked(const Matrix& packed, bool spherical);

  // Rows of positive weight.
  Index members(Label cluster) const { return members_[cluster]; }
  Index count_empty() const { return std::ranges::count(members_, 0); }
  double weight(Label cluster) const { return weights_[cluster].value(); }

  // Writes the cluster's mean, unless it has no members. Throws if the mean rests on products of
  // weights and values that have underflowed.
  void write_mean(Label cluster, double* out) const;

  Matrix means() const;  // zeros for an empty cluster

  // Moves each centre to its cluster's mean, or under the cosine to that direction. A cluster
  // without either keeps its centre. Returns the total squared shift.
  double update(Matrix& centers) const;

 protected:
  Matrix high_;
  Matrix low_;
  std::vector<CompensatedSum> weights_;
  std::vector<CompensatedSum>
      underflowed_;  // the weight of the members whose terms have underflowed
  std::vector<Index> members_;
  bool spherical_;
};

// Totals that are kept up to date by the rows that move. Being compensated, they equal what adding
// up the present members would give.
class ClusterSums : public ClusterTotals {
 public:
  ClusterSums(const Observations& data, Index clusters);
  // Of all rows, under the given labels.
  ClusterSums(const Observations& data, Index clusters, const Label* labels)
      : ClusterSums(data, clusters) {
    apply(initial_moves(row_range(0, data.size()), labels));
  }

  void apply(const Moves& moves);

  // Counts `weight` copies of a point that is not among the rows into a cluster that is empty.
  void start_from(Label cluster, const double* point, double weight);

  // Sums the members anew if rows have left that were so much larger that the rest lost digits.
  void recompute_if_cancelled(RowIds rows, const Label* labels);

 private:
  using Lists = std::span<const std::vector<Move>>;

  void add(Lists moves, Index first_cluster, Index last_cluster);
  bool underflows(RowId row) const;
  void watch_cancellation(Label cluster);

  const Observations& data_;
  Vector peak_sums_;
  Vector peak_weights_;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace bosket
