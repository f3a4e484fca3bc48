// CHAID (Kass 1980) and exhaustive CHAID (Biggs, de Ville and Suen 1991), as SPSS computes them.
#pragma once

#include "tree/learner.hpp"

namespace bosket {

struct ChaidOptions {
  Index max_depth;
  double min_split_weight;
  double min_leaf_weight;
  double alpha_merge;
  double alpha_split;
  bool exhaustive;
  bool likelihood_ratio;
  Index bins;
  Weights case_weights;
  std::vector<double> scores;  // of the classes, if they are ordered
  Index first_split;           // the column that the root must test, or -1
};

// For each split it records the statistic, its two degrees of freedom (the second is 0 for a
// chi-square), and the logarithms of the Bonferroni multiplier and of the adjusted p-value. Last,
// for every node, comes its total case weight.
Learner chaid(const ChaidOptions& options);

}  // namespace bosket
