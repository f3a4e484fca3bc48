// Most nodes of a full tree hold a few rows. One pass rates all their columns, so that only the
// best needs a search.
#pragma once

#include "tree/cart/cart.hpp"
#include "tree/cart/node.hpp"

namespace bosket {

class SmallNodeScreen {
 public:
  // For the variance of one number or of two classes, where every cut is admissible.
  static bool suits(const CartNode& node, const CartOptions& options);

  // Drops from `positions`, which index `columns`, those that are sure not to be chosen.
  void operator()(const RankedTable& table, const CartNode& node, RowIds columns,
                  std::vector<Index>& positions, const CartOptions& options, Random random);

 private:
  // Where a column's ranks are. Each is read as four bytes, and masked.
  struct Lane {
    const std::byte* ranks;
    Index stride;
    Rank mask;
    const double* values;
  };

  Buffer<Lane> lanes_;
  Buffer<double> terms_, keys_, shares_, gains_;
  Buffer<Rank> unpacked_;
};

}  // namespace bosket
