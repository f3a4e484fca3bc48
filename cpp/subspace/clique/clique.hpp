// CLIQUE (Agrawal, Gehrke, Gunopulos and Raghavan 1998): Apriori over the intervals of the columns,
// with the rows of each interval as a bitset.
#pragma once

#include <optional>

#include "subspace/clique/cells.hpp"

namespace bosket {

struct CliqueOptions {
  int intervals;
  double threshold;  // a unit is dense if it holds more than this share of the rows
  Index max_dims;
  Index max_candidates;
  bool prune;
};

// An interval of one column, as column * intervals + interval. A unit is an ascending list of them.
using Item = std::int64_t;

// The clusters of all subspaces by falling likelihood ratio, first those that the flat labels use.
struct CliqueResult {
  Buffer<Item> items;    // cluster by cluster, its units in ascending order
  Buffer<Index> starts;  // into `items`, and their end
  Buffer<Index> n_dims;
  Buffer<Index> sizes;
  Buffer<std::uint8_t> maximal;  // none of its units is a projection of a dense unit
  Index labelled = 0;
};

// Nothing, if there are more than max_candidates units to count.
std::optional<CliqueResult> clique(const IntervalTable& cells, const CliqueOptions& options);

}  // namespace bosket
