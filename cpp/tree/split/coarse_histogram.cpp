#include "tree/split/coarse_histogram.hpp"

#include <optional>

namespace bosket {
namespace {

// Deep in a tree a node may have a narrow range of ranks. A few rows tell which, roughly: the
// outer bins take whatever lies beyond.
std::optional<kernel::RankBins> binning_for(const Ranks& ranks, const LabelStatistics& terms,
                                            Index most) {
  Index low = ranks.count, high = 0, samples = 0, ties = 0;
  ranks.visit([&](auto rank_of) {
    for (Index at = 0; at < terms.rows; at += terms.rows / 32 + 1, ++samples) {
      const Index rank = rank_of(terms.samples[at * terms.per_row].row);
      ties += rank == low || rank == high;
      low = std::min(low, rank);
      high = std::max(high, rank);
    }
  });
  if (1.0 * ties / samples >= tuning::coarse_ties) return std::nullopt;
  const Index margin = (high - low) / 2;
  low = std::max<Index>(low - margin, 0);
  high = std::min(high + margin, ranks.count - 1);
  const int shift = std::bit_width<std::size_t>((high - low) / most);
  return kernel::RankBins{
      .low = static_cast<Rank>(low), .high = static_cast<Rank>(high), .shift = shift};
}

}  // namespace

Histogram CoarseHistogram::operator()(const RankedTable& table, Index column,
                                      const LabelStatistics& terms, Index most, bool to_refine) {
  const Ranks ranks = table.ranks(column, terms, unpacked_);
  const auto binning = binning_for(ranks, terms, std::min(most, terms.rows / 16 + 1));
  if (!binning) return {};
  binning_ = *binning;
  const kernel::HistogramSpace space = {.ranks = room_for(numbers_, binning_.count()),
                                        .sums = room_for(sums_, binning_.count() * terms.width)};
  std::uint16_t* bin_of_row = to_refine ? room_for(bin_of_row_, terms.rows) : nullptr;
  const Index count = kernels().coarse_histogram(ranks, binning_, terms, space, bin_of_row);
  return coarse_ = {space.ranks, space.sums, count, terms.width};
}

Histogram CoarseHistogram::refine(const RankedTable& table, Index column,
                                  const LabelStatistics& terms, std::span<const Index> chosen,
                                  HistogramBuilder& build_histogram) {
  is_chosen_.assign(binning_.count(), false);
  for (const Index bin : chosen) is_chosen_[coarse_.ranks[bin]] = true;
  const Sample* samples = terms.samples;
  const Index all_rows = terms.rows, per_row = terms.per_row, width = terms.width;
  const std::uint8_t* is_chosen = is_chosen_.data();
  const std::uint16_t* bin_of_row = bin_of_row_.data();
  RowId* positions = room_for(positions_, all_rows);
  Index rows = 0;
  for (RowId at = 0; at < all_rows; ++at) {
    positions[rows] = at;
    rows += is_chosen[bin_of_row[at]];
  }

  Sample* kept = room_for(chosen_terms_, rows * per_row);
  for (Index term = 0; term < per_row; ++term) {
    for (Index at = 0; at < rows; ++at) {
      kept[at * per_row + term] = samples[positions[at] * per_row + term];
    }
  }
  const Histogram values = build_histogram(table, column, {kept, rows, per_row, width});

  Rank* ranks = room_for(refined_ranks_, coarse_.count + values.count);
  double* sums = room_for(refined_sums_, (coarse_.count + values.count) * width);
  Index count = 0;
  const auto append = [&](const Histogram& from, Index bin) {
    ranks[count] = from.ranks[bin];
    for (Index label = 0; label < width; ++label) sums[count * width + label] = from[bin][label];
    ++count;
  };
  for (Index bin = 0, value = 0; bin < coarse_.count; ++bin) {
    const Rank number = coarse_.ranks[bin];
    if (!is_chosen[number]) append(coarse_, bin);
    while (value < values.count && binning_(values.ranks[value]) == number) append(values, value++);
  }
  return {ranks, sums, count, width};
}

}  // namespace bosket
