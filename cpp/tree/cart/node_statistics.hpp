// From the rows of a node to its values, and to the terms that the search sums.
#pragma once

#include "tree/cart/search.hpp"
#include "tree/grow/builder.hpp"

namespace bosket {

class NodeStatistics {
 public:
  NodeStatistics(const RankedTable& table, const Target& target, const CartOptions& options,
                 TreeBuilder& builder);

  // Writes the node's weight, values and statistics. Returns whether its target varies.
  bool describe(GrowingNode& node, Samples rows);

  // For the node last described, whose target varies.
  const CartNode& prepare(GrowingNode& node, Samples rows, Bounds bounds, double root_weight);

 private:
  void count_classes(Samples rows);
  bool describe_classes(GrowingNode& node, Samples rows);
  bool describe_numbers(GrowingNode& node, Samples rows);
  bool describe_medians(GrowingNode& node, Samples rows);
  void prepare_classes(Samples rows);
  void prepare_numbers(std::span<const double> means, Samples rows);
  double impurity_of_classes() const;

  const Target& target_;
  const CartOptions& options_;
  TreeBuilder& builder_;
  bool counts_rows_;
  bool penalises_levels_;
  bool constrained_;
  std::vector<double> totals_;  // of every class
  std::vector<Label> present_;  // the classes whose total is not zero, ascending
  std::vector<std::int32_t> label_of_;
  double variance_ = 0, impurity_ = 0;  // of a numeric target, summed over the outputs
  Buffer<Sample> terms_, sizes_;
  Buffer<std::pair<double, RowId>> sorted_;
  CartNode node_;
};

}  // namespace bosket
