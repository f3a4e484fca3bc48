// A scan that adds the rows of a histogram's bins one by one, from the left and from the right. It
// serves where sums by bin do not: absolute error is no function of them, and many classes would
// leave them mostly zero.
#pragma once

#include "tree/cart/cart.hpp"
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

class RowScan {
 public:
  // Sorts the node's rows by the bins of their histogram.
  void group(const CartNode& node, const Ranks& ranks, const Histogram& histogram);

  // As best_cut, for the bins in `order`, or in their own if that is empty.
  Cut best_cut(const CartNode& node, Criterion criterion, std::span<const Index> order,
               CutRange cuts, double incumbent, int direction);

 private:
  struct Candidate {
    double gain = 0;
    double medians[2] = {};
  };

  template <class Add, class Rate>
  void sweep(Index side, std::span<const Index> order, CutRange cuts, Add add, Rate rate);
  void rate_medians(const CartNode& node, std::span<const Index> order, CutRange cuts,
                    int direction);
  template <class Term, class Risk>
  void rate_classes(const CartNode& node, std::span<const Index> order, CutRange cuts, Term term,
                    Risk risk);

  Buffer<Rank> bin_of_rank_;
  Buffer<RowId> positions_;
  std::vector<Index> starts_;
  std::vector<Candidate> candidates_;
  std::vector<double> class_weights_;
  RunningMedian running_;
};

}  // namespace bosket
