// C4.5 release 8 (Quinlan 1993, 1996), as Weka's J48 computes it.
#pragma once

#include "tree/grow/builder.hpp"
#include "tree/learner.hpp"

namespace bosket {

struct C45Options {
  Index max_depth;
  double min_leaf_weight;
  bool prune;
  bool raise_subtrees;
  double confidence;
  double quantile;  // of the normal distribution, at 1 - confidence
};

// J48 takes weights, gains and ratios as equal if they are this close.
inline constexpr double c45_slack = 1e-6;

// It records the gain and the gain ratio for which each test was chosen.
Learner c45(const C45Options& options);

inline double errors_as_leaf(const GrowingNode& node) {
  return node.weight * (1 - std::ranges::max(node.values));
}

// Replaces each subtree by a leaf, or by its largest branch, if that promises no more errors.
void prune_by_errors(const RankedTable& table, TreeBuilder& builder, std::span<Sample> samples,
                     const C45Options& options);

}  // namespace bosket
