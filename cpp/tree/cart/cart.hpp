// CART (Breiman, Friedman, Olshen and Stone 1984), with scikit-learn's stopping rules.
#pragma once

#include "tree/learner.hpp"

namespace bosket {

// Gini's index is the variance of the class indicators, so it needs no criterion of its own.
enum class Criterion { variance, entropy, poisson };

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
};

// For a numeric target it records the impurity of each node.
Learner cart(const CartOptions& options);

}  // namespace bosket
