// Nothing is sorted here. A large node has a bin for every rank. A small one marks its ranks in a
// bitmap, where counting the bits below a rank gives its place among those that occur.
#include "kernels/tally.hpp"

#include <algorithm>
#include <bit>

namespace bosket::kernel {
namespace {

using Word = std::uint64_t;
constexpr Index word_bits = 64;

constexpr Word bit(Rank at) { return Word(1) << at % word_bits; }
inline Rank bits_below(Word word, Rank at) { return std::popcount(word & (bit(at) - 1)); }

// Adds the terms of the i'th row to the sums of group_of(i, row).
template <class GroupOf>
void accumulate(const Terms& terms, Index groups, double* sums, GroupOf group_of) {
  const Index rows = terms.rows;
  std::fill_n(sums, groups * terms.width, 0.0);
  const auto add_all = [&](auto per_row, auto width) {
    const Sample* sample = terms.samples;
#pragma GCC unroll 4
    for (Index i = 0; i < rows; ++i) {
      double* group = sums + group_of(i, sample->row) * width;
      for (Index term = 0; term < per_row; ++term, ++sample) group[sample->slot] += sample->weight;
    }
  };
  if (terms.per_row == 1 && terms.width == 2) {
    return add_all(std::integral_constant<Index, 1>(), std::integral_constant<Index, 2>());
  }
  with_small(terms.per_row, [&](auto per_row) { add_all(per_row, terms.width); });
}

// Closes the gaps among sums that have a place for each of `count` ranks.
Index drop_empty(Index count, const Terms& terms, const TallySpace& space) {
  return with_small(terms.width, [count, space](auto width) {
    const auto occurs = [&](Index rank) {
      Word any = 0;
      for (Index slot = 0; slot < width; ++slot) {
        any |= std::bit_cast<Word>(space.sums[rank * width + slot]);
      }
      return any != 0;
    };
    Index groups = 0;
    for (; groups < count && occurs(groups); ++groups) space.ranks[groups] = groups;
    for (Index rank = groups + 1; rank < count; ++rank) {
      for (Index slot = 0; slot < width; ++slot) {
        space.sums[groups * width + slot] = space.sums[rank * width + slot];
      }
      space.ranks[groups] = rank;
      groups += occurs(rank);
    }
    return groups;
  });
}

// For at most 64 rows: how many rows have a lower rank stands in for the rank, and fits one word.
Index tally_by_comparing(const Terms& terms, const TallySpace& space) {
  constexpr Index lanes = 16;
  const Rank* gathered = space.gathered;
  Rank lower[word_bits];
  for (Index first = 0; first < terms.rows; first += lanes) {
    Rank counts[lanes] = {};
    for (Index other = 0; other < terms.rows; ++other) {
#pragma GCC unroll 1
      for (Index i = 0; i < lanes; ++i) counts[i] += gathered[other] < gathered[first + i];
    }
    std::copy_n(counts, lanes, lower + first);
  }
  Word seen = 0;
  for (Index i = 0; i < terms.rows; ++i) seen |= bit(lower[i]);
  const Index groups = std::popcount(seen);
  accumulate(terms, groups, space.sums, [&](Index i, RowId) {
    const Rank group = bits_below(seen, lower[i]);
    space.ranks[group] = gathered[i];
    return group;
  });
  return groups;
}

Index tally_by_marking(const Terms& terms, const TallySpace& space) {
  const auto [ranks, sums, gathered, seen, in_use, before] = space;
  const Index rows = terms.rows;
  Rank least = gathered[0], greatest = gathered[0];
  for (Index i = 0; i < rows; ++i) {
    least = std::min(least, gathered[i]);
    greatest = std::max(greatest, gathered[i]);
  }
  const Index first_section = least / word_bits / word_bits;
  const Index last_section = greatest / word_bits / word_bits;
  if (first_section == last_section) {
    Word used = 0;
    for (Index i = 0; i < rows; ++i) {
      seen[gathered[i] / word_bits] |= bit(gathered[i]);
      used |= bit(gathered[i] / word_bits);
    }
    in_use[first_section] = used;
  } else {
    for (Index i = 0; i < rows; ++i) {
      seen[gathered[i] / word_bits] |= bit(gathered[i]);
      in_use[gathered[i] / word_bits / word_bits] |= bit(gathered[i] / word_bits);
    }
  }
  const auto for_each_word = [&](auto visit) {
    for (Index section = first_section; section <= last_section; ++section) {
      for (Word used = space.in_use[section]; used; used &= used - 1) {
        visit(section * word_bits + std::countr_zero(used));
      }
    }
  };

  Index groups = 0;
  for_each_word([&](Index word) {
    space.before[word] = groups;
    groups += std::popcount(space.seen[word]);
  });
  accumulate(terms, groups, sums, [space](Index i, RowId) {
    const Rank rank = space.gathered[i], word = rank / word_bits;
    const Rank group = space.before[word] + bits_below(space.seen[word], rank);
    space.ranks[group] = rank;
    return group;
  });
  for_each_word([&](Index word) { space.seen[word] = 0; });
  std::fill(in_use + first_section, in_use + last_section + 1, 0);
  return groups;
}

}  // namespace

Index tally_bins(const Ranks& ranks, Binning binning, const Terms& terms, const TallySpace& space,
                 std::uint16_t* bins) {
  ranks.visit([&](auto rank_of) {
    const auto add_by = [&](auto bin_of) {
      accumulate(terms, binning.count(), space.sums, [=](Index i, RowId row) {
        rank_of.fetch_ahead(terms, i);
        return bin_of(i, rank_of(row));
      });
    };
    if (bins) {
      add_by([=](Index i, Rank rank) { return bins[i] = binning(rank); });
    } else if (binning.low > 0 || binning.high < ranks.count - 1) {
      add_by([=](Index, Rank rank) { return binning(rank); });
    } else {
      add_by([=](Index, Rank rank) { return rank >> binning.shift; });
    }
  });
  return drop_empty(binning.count(), terms, space);
}

Index tally(const Ranks& ranks, const Terms& terms, const TallySpace& space) {
  if (ranks.count <= terms.rows) {
    ranks.visit([&](auto rank_of) {
      accumulate(terms, ranks.count, space.sums, [=](Index, RowId row) { return rank_of(row); });
    });
    return drop_empty(ranks.count, terms, space);
  }
  ranks.visit([terms, gathered = space.gathered](auto rank_of) {
    for (Index i = 0; i < terms.rows; ++i) {
      gathered[i] = rank_of(terms.samples[i * terms.per_row].row);
    }
  });
  return terms.rows <= word_bits ? tally_by_comparing(terms, space)
                                 : tally_by_marking(terms, space);
}

}  // namespace bosket::kernel
