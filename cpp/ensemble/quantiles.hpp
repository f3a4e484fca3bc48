// Quantile regression forests (Meinshausen 2006).
#pragma once

#include "ensemble/bagging.hpp"
#include "tree/predict/walk.hpp"

namespace bosket {

// Queries by levels: the quantiles of the training targets that share a node with the query in the
// weighted trees. The node is a leaf, or the first on the way that weighs at most the
// tree's `pooled` weight. A leaf without `targets` has its value for them all.
Buffer<double> forest_quantiles(std::span<const TreeView> trees, Weights weights, Weights pooled,
                                const Queries& queries, std::span<const double> levels);

// For training rows, each with its target, three sums over the trees that have not seen the row: of
// the shares of those targets that lie below it, of those up to it, and of all.
Buffer<double> out_of_bag_ranks(std::span<const TreeView> trees, double pooled,
                                const Queries& queries, std::span<const double> targets,
                                const Bags& bags, Index first_member);

}  // namespace bosket
