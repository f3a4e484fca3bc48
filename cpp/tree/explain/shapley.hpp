// Exact Shapley values of trees, with an unknown column averaged out by the weights of the nodes
// that test it: path-dependent TreeSHAP (Lundberg and others 2020).
#pragma once

#include "tree/predict/walk.hpp"

namespace bosket {

// Queries by columns by values, for the weighted sum of the trees.
Buffer<double> shapley_values(std::span<const TreeView> trees, Weights weights,
                              const Queries& queries, Index columns);

}  // namespace bosket
