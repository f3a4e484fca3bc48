// The best way to part a node's rows in two by one column.
#pragma once

#include "tree/cart/cart.hpp"
#include "tree/cart/random_cuts.hpp"
#include "tree/cart/row_scan.hpp"
#include "tree/split/coarse_histogram.hpp"
#include "tree/split/scan.hpp"
#include "tree/split/threshold.hpp"

namespace bosket {

struct CartSplit {
  double gain = -infinity;   // the decrease of impurity times weight, summed over the outputs
  double merit = -infinity;  // the same, less the penalty for levels
  Index column = -1;
  Branch missing = -1;  // negative if no row of the node lacks the value

  // For an ordered column.
  int direction = 0;  // of the monotonic constraint that binds this split
  Rank last_left = 0, first_right = 0;
  double drawn = infinity;  // the threshold of a random cut

  double threshold(const RankedColumn& of) const {
    if (drawn < infinity || first_right == of.missing()) return drawn;
    return decimal_midpoint(of.values[last_left], of.values[first_right]);
  }

  // For a nominal one: the levels in the node, ascending.
  struct Level {
    Rank rank;
    Branch branch;
  };
  std::vector<Level> levels;
};

// What the best split by a column gains at least and at most.
struct GainBounds {
  double lower = -infinity;
  double upper = infinity;
};

class CartSearch {
 public:
  // Whether a node is so large that its columns of many values first get a coarse histogram.
  static bool repays_bounds(const CartNode& node, const CartOptions& options) {
    return !node.numeric && node.outputs == 1 && !options.random_cuts &&
           node.terms.rows >= tuning::coarse_histogram;
  }

  // Bounds from the coarse histogram of a column in such a node; infinite if it has none.
  GainBounds bound_gain(const RankedTable& table, Index column, const CartNode& node,
                        const CartOptions& options);

  // How many columns a call may take.
  static Index batch(const RankedTable& table, const CartOptions& options) {
    return options.random_cuts && !table.is_sparse() ? kernel::column_batch : 1;
  }

  // Writes a split for each column, whose own column is negative if none is admissible. The node's
  // `random` serves random cuts only.
  void operator()(const RankedTable& table, RowIds columns, const CartNode& node,
                  const CartOptions& options, Random random, CartSplit* splits);

 private:
  CartSplit split_on(const RankedTable& table, Index column, const LabelStatistics& terms,
                     Index lane, Random random);
  CartSplit split_ordered(const RankedColumn& column, const Histogram& histogram, double drawn);
  CartSplit split_nominal(const RankedColumn& column, const Histogram& histogram, Random random);
  LabelStatistics condensed(const RankedColumn& column);
  Histogram reordered(const Histogram& histogram);
  Cut scan(const Histogram& histogram, CutRange cuts, double incumbent, int direction = 0);
  bool has_many_classes(const RankedColumn& column) const;
  bool has_bins(const RankedColumn& column) const;
  template <class Visit>
  void for_each_bound(const Histogram& bins, const double& low_enough, Visit visit);
  Histogram branch_and_bound(const RankedTable& table, Index column);

  const CartNode* node_ = nullptr;
  const CartOptions* options_ = nullptr;
  HistogramBuilder build_histogram_;
  CoarseHistogram coarse_;
  RandomCuts random_cuts_;
  RowScan row_scan_;
  bool by_rows_ = false;  // whether the present column takes that scan
  std::vector<Index> order_, promising_;
  std::vector<std::pair<double, Index>> keyed_;
  std::vector<Sample> condensed_;
  Buffer<double> reordered_, left_;
  Buffer<Rank> unpacked_;
};

}  // namespace bosket
