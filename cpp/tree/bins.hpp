// A coarse tally of a large node, which fits the cache however many values the column has.
#pragma once

#include "tree/tally.hpp"

namespace bosket {

class Bins {
 public:
  // A group for each bin of neighbouring values that has rows; its rank is the bin's number. The
  // column has no missing values. The groups last until the next call. There are none if most rows
  // seem to tie, as in a column of mostly zeros: their bin would always be opened.
  Groups operator()(const RankedTable& table, Index column, const Terms& terms, Index most,
                    bool to_open);

  // The groups of the last call, which was `to_open`, with the chosen ones opened into a group for
  // each value. Only these have true ranks.
  Groups open(const RankedTable& table, Index column, const Terms& terms,
              std::span<const Index> chosen, Tally& tally);

 private:
  kernel::Binning binning_;
  Groups groups_;
  Buffer<std::uint16_t> bin_of_row_;
  Buffer<Rank> unpacked_, numbers_, opened_ranks_;
  Buffer<double> sums_, opened_sums_;
  std::vector<std::uint8_t> is_chosen_;
  Buffer<RowId> places_;
  Buffer<Sample> chosen_terms_;
};

}  // namespace bosket
