// Parting a node's rows in two. Each row is written to both sides, as one vector, so that nothing
// branches on its rank.
#pragma once

#include <cstring>

#include "tree/tally.hpp"

namespace bosket {
namespace detail {

template <class Moves>
Index part_in_place(std::span<Sample> rows, Sample* aside, Moves moves) {
  Sample* const all = rows.data();
  const Index count = std::ssize(rows);
  Index moved = 0;
  for (Index at = 0; at < count; ++at) {
    const bool goes = moves(at);
    std::memcpy(aside + moved, all + at, sizeof(Sample));
    std::memcpy(all + at - moved, aside + moved, sizeof(Sample));
    moved += goes;
  }
  std::copy_n(aside, moved, all + count - moved);
  return count - moved;
}

// Each block fills its own stretch of `aside` from both ends, and then finds its two places.
template <class Moves>
Index part_in_blocks(std::span<Sample> rows, Sample* aside, Moves moves) {
  const Index count = std::ssize(rows);
  std::vector<Index> staying(divide_up(count, light_block) + 1);
  parallel_blocks(count, light_block, [&, all = rows.data(), aside, moves](Index begin, Index end) {
    Index front = begin;
    for (Index at = begin; at < end; ++at) {
      const bool goes = moves(at);
      std::memcpy(aside + front, all + at, sizeof(Sample));
      std::memcpy(aside + end - 1 - (at - front), all + at, sizeof(Sample));
      front += !goes;
    }
    staying[begin / light_block + 1] = front - begin;
  });
  std::partial_sum(staying.begin(), staying.end(), staying.begin());
  parallel_blocks(count, light_block, [&](Index begin, Index end) {
    const Index before = staying[begin / light_block];
    Sample* const middle = aside + begin + staying[begin / light_block + 1] - before;
    std::copy(aside + begin, middle, rows.data() + before);
    std::reverse_copy(middle, aside + end, rows.data() + staying.back() + begin - before);
  });
  return staying.back();
}

}  // namespace detail

// Moves the rows whose rank goes_back to the back, and counts the others. Both keep their order.
template <class GoesBack>
Index part_rows(std::span<Sample> rows, const Ranks& ranks, Buffer<Sample>& scratch,
                GoesBack goes_back) {
  return ranks.visit([=, aside = room_for(scratch, std::ssize(rows))](auto rank_of) {
    const auto moves = [=, terms = terms_of(rows)](Index at) {
      rank_of.fetch_ahead(terms, at);
      return goes_back(rank_of(terms.samples[at].row));
    };
    return std::ssize(rows) >= 4 * light_block && thread_count() > 1
               ? detail::part_in_blocks(rows, aside, moves)
               : detail::part_in_place(rows, aside, moves);
  });
}

}  // namespace bosket
