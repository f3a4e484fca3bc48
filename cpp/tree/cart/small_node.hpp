// Most nodes of a full tree hold a few rows. One pass rates all their columns, so that only the
// best needs a search.
#pragma once

#include "tree/cart/cart.hpp"
#include "tree/cart/column_lanes.hpp"
#include "tree/cart/node.hpp"

namespace bosket {

class SmallNodeScreen {
 public:
  // For the variance of one number or of two classes, where every cut is admissible.
  static bool suits(const CartNode& node, const CartOptions& options);

  // Drops the columns that are sure not to be chosen.
  void operator()(const RankedTable& table, const CartNode& node, const CartOptions& options,
                  Random random, std::vector<RowId>& columns);

 private:
  ColumnLanes lanes_;
  Buffer<double> terms_, keys_, shares_, gains_;
};

}  // namespace bosket
