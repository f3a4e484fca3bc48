#include "tree/cart/random_cut.hpp"

namespace bosket {
namespace {

// The greatest of `ranks` whose value is at most the threshold, given that `low`'s is and `high`'s
// is not. A value is a cache miss away, so only ranks still between the two are looked up: about
// 2 ln n of n in random order.
Rank last_at_most(double threshold, const double* values, std::span<const Rank> ranks, Rank low,
                  Rank high) {
  for (const Rank rank : ranks) {
    if (rank - low - 1 >= high - low - 1) [[likely]] {
      continue;
    }
    const Rank is_above = -Rank{values[rank] > threshold};
    high ^= (high ^ rank) & is_above;
    low ^= (low ^ rank) & ~is_above;
  }
  return low;
}

// Two sums for each side, in registers, where an addition need not wait for a store.
template <class PairOf>
void sum_pairs(std::span<const Rank> ranks, Rank last_left, double* sums, PairOf pair_of) {
  using Pair = decltype(pair_of(0));
  constexpr Pair on_right[] = {{0, 0}, {1, 1}};
  Pair left = {}, right = {};
  for (Index at = 0; at < std::ssize(ranks); ++at) {
    const Pair both = pair_of(at), moved = both * on_right[ranks[at] > last_left];
    left += both - moved, right += moved;
  }
  sums[0] = left[0], sums[1] = left[1], sums[2] = right[0], sums[3] = right[1];
}

}  // namespace

Histogram RandomCut::operator()(const RankedColumn& column, const Ranks& ranks,
                                const LabelStatistics& terms, Random random) {
  const Sample* samples = terms.samples;
  const Index rows = terms.rows, per_row = terms.per_row, width = terms.width;
  const std::span own(room_for(gathered_, rows), rows);
  const Rank missing = column.missing();
  const auto [least, greatest] = ranks.visit([=](auto rank_of) {
    Rank low = missing, high = 0;
    for (Index at = 0; at < rows; ++at) {
      const Rank rank = own[at] = rank_of(samples[at * per_row].row);
      low = std::min(low, rank), high = std::max(high, rank);
    }
    return std::pair(low, high);
  });
  if (least == greatest) return {};
  Rank last_known = greatest;
  if (greatest == missing) {
    last_known = least;
    for (const Rank rank : own) last_known = std::max(last_known, rank == missing ? 0 : rank);
  }

  const bool has_cut = least < last_known;
  const double* values = column.values.data();
  threshold_ = has_cut ? kernel::threshold_at(random.uniform(), values[least], values[last_known])
                       : infinity;
  const Rank last_left = has_cut ? last_at_most(threshold_, values, own, least, last_known) : least;
  ranks_ = {last_left, has_cut ? last_known : missing, missing};

  const Index count = 1 + has_cut + (greatest == missing);
  double* sums = room_for(sums_, count * width);
  using Pair = double __attribute__((vector_size(16)));
  if (count == 2 && width == 2 && per_row == 2) {
    sum_pairs(own, last_left, sums, [=](Index at) {
      return Pair{samples[2 * at].weight, samples[2 * at + 1].weight};
    });
  } else if (count == 2 && width == 2) {
    sum_pairs(own, last_left, sums, [=](Index at) {
      static constexpr Pair of_class[] = {{1, 0}, {0, 1}};
      return of_class[samples[at].label] * samples[at].weight;
    });
  } else {
    std::fill_n(sums, count * width, 0.0);
    with_small(per_row, [=, last_right = ranks_[1]](auto terms_of_a_row) {
      const Sample* term = samples;
      for (const Rank rank : own) {
        double* bin = sums + ((rank > last_left) + (rank > last_right)) * width;
        for (Index k = 0; k < terms_of_a_row; ++k, ++term) bin[term->label] += term->weight;
      }
    });
  }
  return {ranks_.data(), sums, count, width};
}

}  // namespace bosket
