#pragma once

#include "ensemble/bagging.hpp"
#include "tree/predict/predictor.hpp"

namespace bosket {

// Trees by columns: how much a tree's mean loss on its out-of-bag rows rises when a column is
// shuffled among them (Breiman 2001). The loss is the error rate or the squared error, averaged
// over the outputs. With fewer than two such rows it is NaN. No missing value may take every
// branch.
Buffer<double> permutation_losses(std::span<const TreeView> trees, const Queries& queries,
                                  Index columns, const Target& target, const Voting& voting,
                                  const Bags& bags, Index first_member);

}  // namespace bosket
