// Quantile regression forests (Meinshausen 2006).
#pragma once

#include "tree/predict/walk.hpp"

namespace bosket {

// Queries by levels: the quantiles of the training targets that share a node with the query in the
// weighted trees. The node is a leaf, or the first on the way that weighs at most the
// tree's `pooled` weight. A leaf without `targets` has its value for them all.
Buffer<double> forest_quantiles(std::span<const TreeView> trees, Weights weights, Weights pooled,
                                const Queries& queries, std::span<const double> levels);

}  // namespace bosket
