// Sums of a tree node's rows for each value that a column takes among them.
#pragma once

#include <algorithm>

#include "base/array.hpp"

namespace bosket {

// A value's place among the distinct values of its column. Missing comes after them all.
using Rank = std::uint32_t;

// A row in a node. It adds `weight` to the sum numbered `slot`, which for a classifier is its
// class.
struct Sample {
  RowId row;
  std::int32_t slot;
  double weight;
};

// A node's rows as what they add up to: `per_row` consecutive samples a row, over `width` slots.
struct Terms {
  const Sample* samples = nullptr;
  Index rows = 0;
  Index per_row = 1;
  Index width = 0;
};

// The ranks of one column, each `bytes` wide and `stride` bytes from the next row's.
struct Ranks {
  const std::byte* data = nullptr;
  Index stride = 0;
  int bytes = 0;
  Index count = 0;  // every rank is below this

  template <class Stored>
  struct Reader {
    const std::byte* data;
    Index stride;

    Rank operator()(RowId row) const {
      return *reinterpret_cast<const Stored*>(data + row * stride);
    }

    // For a pass that has reached the i'th row. Only a column of wide ranks is likely to outgrow
    // the cache. Inlined, as GCC drops a call that only prefetches.
    [[gnu::always_inline]] void fetch_ahead(const Terms& terms, Index i) const {
      if (sizeof(Stored) < sizeof(Rank)) return;
      const Index ahead = std::min(i + 48, terms.rows - 1);
      __builtin_prefetch(data + terms.samples[ahead * terms.per_row].row * stride);
    }
  };

  // Calls body(rank_of), where rank_of(row) reads the right width.
  template <class Body>
  auto visit(Body body) const {
    if (bytes == 1) return body(Reader<std::uint8_t>{data, stride});
    if (bytes == 2) return body(Reader<std::uint16_t>{data, stride});
    return body(Reader<std::uint32_t>{data, stride});
  }
};

namespace kernel {

struct TallySpace {
  Rank* ranks;            // out: the ranks that occur, ascending
  double* sums;           // out: `width` for each of them
  Rank* gathered;         // one for each row
  std::uint64_t* seen;    // a bit for each rank; zero before and after
  std::uint64_t* in_use;  // a bit for each word of `seen`; zero before and after
  Rank* before;           // one for each word of `seen`
};

// Returns how many ranks occur. The outputs need room for min(ranks.count, terms.rows) of them.
Index tally(const Ranks& ranks, const Terms& terms, const TallySpace& space);

// Bins of 2^shift ranks from `low` to `high`. The first and the last take the ranks beyond.
struct Binning {
  Rank low;
  Rank high;
  int shift;

  Rank operator()(Rank rank) const { return (std::min(std::max(rank, low), high) - low) >> shift; }
  Index count() const { return (*this)(high) + 1; }
};

// The same for bins, with room for all of them. Unless null, `bins` gets that of each row.
Index tally_bins(const Ranks& ranks, Binning binning, const Terms& terms, const TallySpace& space,
                 std::uint16_t* bins);

}  // namespace kernel
}  // namespace bosket
