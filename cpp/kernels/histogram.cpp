// Nothing is sorted here. A large node has a bin for every rank. A small one marks its ranks in a
// bitmap, where counting the bits below a rank gives its place among those that occur.
#include "kernels/histogram.hpp"

#include <algorithm>
#include <bit>

#include "kernels/simd.hpp"

namespace bosket::kernel {
namespace {

constexpr Mask bit_in_word(Rank at) { return bit(at % mask_width); }
inline Rank bits_below(Mask word, Rank at) { return std::popcount(word & (bit_in_word(at) - 1)); }

// Adds the terms of the i'th row to the sums of bin_of(i, row).
template <class BinOf>
void accumulate(const LabelStatistics& terms, Index bins, double* sums, BinOf bin_of) {
  const Index rows = terms.rows;
  std::fill_n(sums, bins * terms.width, 0.0);
  const auto add_all = [&](auto per_row, auto width) {
    const Sample* sample = terms.samples;
#pragma GCC unroll 4
    for (Index i = 0; i < rows; ++i) {
      double* bin = sums + bin_of(i, sample->row) * width;
      for (Index term = 0; term < per_row; ++term, ++sample) bin[sample->label] += sample->weight;
    }
  };
  if (terms.per_row == 1 && terms.width == 2) {
    return add_all(std::integral_constant<Index, 1>(), std::integral_constant<Index, 2>());
  }
  if (terms.per_row == 2 && terms.width == 2) {  // a sum and its weight, in that order
    const Sample* pair = terms.samples;
    for (Index i = 0; i < rows; ++i, pair += 2) {
      Vec<double, 2> both;
      double* bin = sums + bin_of(i, pair->row) * 2;
      std::memcpy(&both, bin, sizeof both);
      both += Vec<double, 2>{pair[0].weight, pair[1].weight};
      std::memcpy(bin, &both, sizeof both);
    }
    return;
  }
  with_small(terms.per_row, [&](auto per_row) { add_all(per_row, terms.width); });
}

// For at most 64 rows: how many rows have a lower rank stands in for the rank, and fits one word.
Index bin_by_comparing(const LabelStatistics& terms, const HistogramSpace& space) {
  constexpr Index lanes = 16;
  const Rank* gathered = space.gathered;
  Rank lower[mask_width];
  for (Index first = 0; first < terms.rows; first += lanes) {
    Rank counts[lanes] = {};
    for (Index other = 0; other < terms.rows; ++other) {
#pragma GCC unroll 1
      for (Index i = 0; i < lanes; ++i) counts[i] += gathered[other] < gathered[first + i];
    }
    std::copy_n(counts, lanes, lower + first);
  }
  Mask seen = 0;
  for (Index i = 0; i < terms.rows; ++i) seen |= bit_in_word(lower[i]);
  const Index bins = std::popcount(seen);
  accumulate(terms, bins, space.sums, [&](Index i, RowId) {
    const Rank bin = bits_below(seen, lower[i]);
    space.ranks[bin] = gathered[i];
    return bin;
  });
  return bins;
}

Index bin_by_bitmap(const LabelStatistics& terms, const HistogramSpace& space) {
  const auto [ranks, sums, gathered, seen, in_use, before] = space;
  const Index rows = terms.rows;
  Rank least = gathered[0], greatest = gathered[0];
  for (Index i = 0; i < rows; ++i) {
    least = std::min(least, gathered[i]);
    greatest = std::max(greatest, gathered[i]);
  }
  const Index first_section = least / mask_width / mask_width;
  const Index last_section = greatest / mask_width / mask_width;
  if (first_section == last_section) {
    Mask used = 0;
    for (Index i = 0; i < rows; ++i) {
      seen[gathered[i] / mask_width] |= bit_in_word(gathered[i]);
      used |= bit_in_word(gathered[i] / mask_width);
    }
    in_use[first_section] = used;
  } else {
    for (Index i = 0; i < rows; ++i) {
      seen[gathered[i] / mask_width] |= bit_in_word(gathered[i]);
      in_use[gathered[i] / mask_width / mask_width] |= bit_in_word(gathered[i] / mask_width);
    }
  }
  const auto for_each_word = [&](auto visit) {
    for (Index section = first_section; section <= last_section; ++section) {
      for (const int word : Members(space.in_use[section])) visit(section * mask_width + word);
    }
  };

  Index bins = 0;
  for_each_word([&](Index word) {
    space.before[word] = bins;
    bins += std::popcount(space.seen[word]);
  });
  accumulate(terms, bins, sums, [space](Index i, RowId) {
    const Rank rank = space.gathered[i], word = rank / mask_width;
    const Rank bin = space.before[word] + bits_below(space.seen[word], rank);
    space.ranks[bin] = rank;
    return bin;
  });
  for_each_word([&](Index word) { space.seen[word] = 0; });
  std::fill(in_use + first_section, in_use + last_section + 1, 0);
  return bins;
}

}  // namespace

Index drop_empty_bins(Index count, Index labels, const HistogramSpace& space) {
  return with_small(labels, [count, space](auto width) {
    const auto occurs = [&](Index rank) {
      Mask any = 0;
      for (Index label = 0; label < width; ++label) {
        any |= std::bit_cast<Mask>(space.sums[rank * width + label]);
      }
      return any != 0;
    };
    Index bins = 0;
    for (; bins < count && occurs(bins); ++bins) space.ranks[bins] = bins;
    for (Index rank = bins + 1; rank < count; ++rank) {
      for (Index label = 0; label < width; ++label) {
        space.sums[bins * width + label] = space.sums[rank * width + label];
      }
      space.ranks[bins] = rank;
      bins += occurs(rank);
    }
    return bins;
  });
}

Index coarse_histogram(const Ranks& ranks, RankBins binning, const LabelStatistics& terms,
                       const HistogramSpace& space, std::uint16_t* row_bins) {
  ranks.visit([&](auto rank_of) {
    const auto add_by = [&](auto bin_of) {
      accumulate(terms, binning.count(), space.sums, [=](Index i, RowId row) {
        rank_of.fetch_ahead(terms, i);
        return bin_of(i, rank_of(row));
      });
    };
    if (row_bins) {
      add_by([=](Index i, Rank rank) { return row_bins[i] = binning(rank); });
    } else if (binning.low > 0 || binning.high < ranks.count - 1) {
      add_by([=](Index, Rank rank) { return binning(rank); });
    } else {
      add_by([=](Index, Rank rank) { return rank >> binning.shift; });
    }
  });
  return drop_empty_bins(binning.count(), terms.width, space);
}

void fill_histogram(const Ranks& ranks, const LabelStatistics& terms, double* sums) {
  ranks.visit([&](auto rank_of) {
    accumulate(terms, ranks.count, sums, [=](Index, RowId row) { return rank_of(row); });
  });
}

Index sparse_histogram(const Ranks& ranks, const LabelStatistics& terms,
                       const HistogramSpace& space, bool by_comparing) {
  ranks.visit([terms, gathered = space.gathered](auto rank_of) {
    for (Index i = 0; i < terms.rows; ++i) {
      gathered[i] = rank_of(terms.samples[i * terms.per_row].row);
    }
  });
  return by_comparing ? bin_by_comparing(terms, space) : bin_by_bitmap(terms, space);
}

}  // namespace bosket::kernel
