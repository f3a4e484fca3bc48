// A coarse histogram of a large node, which fits the cache however many values there are.
#pragma once

#include "tree/split/histogram.hpp"

namespace bosket {

class CoarseHistogram {
 public:
  // A bin for each run of neighbouring values that has rows; its rank is the bin's number. The
  // column has no missing values. It lasts until the next call, and is empty if most
  // rows seem to tie, as in a column of mostly zeros: their bin would always be refined.
  Histogram operator()(const RankedTable& table, Index column, const LabelStatistics& terms,
                       Index most, bool to_refine);

  // The histogram of the last call, which was `to_refine`, with the chosen bins refined into a bin
  // for each value. Only these have true ranks.
  Histogram refine(const RankedTable& table, Index column, const LabelStatistics& terms,
                   std::span<const Index> chosen, HistogramBuilder& build_histogram);

 private:
  kernel::RankBins binning_;
  Histogram coarse_;
  Buffer<std::uint16_t> bin_of_row_;
  Buffer<Rank> unpacked_, numbers_, refined_ranks_;
  Buffer<double> sums_, refined_sums_;
  std::vector<std::uint8_t> is_chosen_;
  Buffer<RowId> positions_;
  Buffer<Sample> chosen_terms_;
};

}  // namespace bosket
