// CART (Breiman, Friedman, Olshen and Stone 1984), with scikit-learn's stopping rules.
#pragma once

#include "tree/learner.hpp"

namespace bosket {

// Gini's index is the variance of the class indicators, so it needs no criterion of its own.
enum class Criterion { variance, entropy, poisson, absolute_error };

struct CartOptions {
  Criterion criterion;
  bool random_cuts;
  Index max_depth;
  Index min_split_rows;
  Index min_leaf_rows;
  double min_leaf_share;  // of the root's weight
  Index columns_drawn;    // at each node; 0 takes all, in their order
  Index max_leaves;       // 0 for any number
  double min_decrease;
  double ccp_alpha;
  double category_penalty;
  bool frequencies;  // a weight counts independent rows, unlike those of a bootstrap or of boosting
  bool isolates;     // a kind of value that a node has not seen goes to its lighter child
  Index kept_targets;  // the most that a leaf keeps, for quantiles
};

// For a numeric target, and under monotonic constraints, it records the impurity of each node.
Learner cart(const CartOptions& options);

}  // namespace bosket
