// The heart of CHAID: joining the categories of one predictor that the target does not tell apart.
#pragma once

#include "tree/chaid/significance_test.hpp"
#include "tree/split/histogram.hpp"

namespace bosket {

struct Grouping {
  std::vector<Rank> ranks;       // of the categories in the node
  std::vector<Branch> group_of;  // for each of these
  std::vector<double> sizes;     // of each group; fewer than two groups are no split
  TestResult result;
  double log_multiplier = 0;  // Bonferroni's

  double log_p_adjusted() const { return std::min(result.log_p + log_multiplier, 0.0); }
};

Grouping merge_categories(const Histogram& categories, const RankedColumn& column,
                          SignificanceTest test, const ChaidOptions& options);

}  // namespace bosket
