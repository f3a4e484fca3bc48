// The absolute error criterion. A side's loss is no function of sums over its rows, so the rows of
// a histogram's bins are added to a running weighted median, from the left and from the right.
#pragma once

#include "tree/cart/node.hpp"

namespace bosket {

// A Fenwick tree over the ranks of a target, with the weight and the weighted sum of the rows
// added.
class RunningMedian {
 public:
  void reset(std::span<const double> values);
  void add(Rank rank, double weight);

  // The weighted sum of the absolute deviations from the median.
  double loss() const;
  // Where the weights balance between two values, it is halfway.
  double median() const;

 private:
  struct Sums {
    double weight = 0, sum = 0;
  };
  // The first rank at which the running weight reaches a share of the total, and the sums before
  // it.
  std::pair<Index, Sums> reaching(double share) const;

  std::span<const double> values_;
  std::vector<Sums> tree_;
  Sums total_;
};

class AbsoluteError {
 public:
  // Sorts the node's rows by the bins of their histogram.
  void group(const CartNode& node, const Ranks& ranks, const Histogram& histogram);

  // As best_cut, for the bins in `order`, or in their own if that is empty.
  Cut best_cut(const CartNode& node, std::span<const Index> order, CutRange cuts, double incumbent,
               int direction);

 private:
  struct Candidate {
    double gain = 0;
    double medians[2] = {};
  };

  Buffer<Rank> bin_of_rank_;
  Buffer<RowId> positions_;
  std::vector<Index> starts_;
  std::vector<Candidate> candidates_;
  RunningMedian running_;
};

}  // namespace bosket
