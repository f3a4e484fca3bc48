// What each split of a fitted tree takes off its impurity.
#pragma once

#include "tree/tree.hpp"

namespace bosket {

// Squares give the variance, and on class shares Gini's index. Relative entropy, in nats, gives the
// entropy, and on means Poisson's deviance.
enum class Divergence { squares, relative_entropy };

// By node: the weighted divergence of its children's values from its own, summed over the outputs.
// Unlike a difference of impurities, it is zero where the values are equal.
Buffer<double> impurity_decreases(const TreeView& tree, Divergence divergence);

}  // namespace bosket
