// Sums of a tree node's rows for each value that a column takes among them.
#pragma once

#include <algorithm>

#include "base/array.hpp"

namespace bosket {

// A value's place among the distinct values of its column. Missing comes after them all.
using Rank = std::uint32_t;

// A row in a node. It adds `weight` to the sum numbered `label`: for a classifier, its class.
struct Sample {
  RowId row;
  std::int32_t label;
  double weight;
};

// A node's rows as what they add up to: `per_row` consecutive samples a row, over `width` slots.
struct LabelStatistics {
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
    [[gnu::always_inline]] void fetch_ahead(const LabelStatistics& terms, Index i) const {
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

struct HistogramSpace {
  Rank* ranks;            // out: the ranks that occur, ascending
  double* sums;           // out: `width` for each of them
  Rank* gathered;         // one for each row, and 16 more
  std::uint64_t* seen;    // a bit for each rank; zero before and after
  std::uint64_t* in_use;  // a bit for each word of `seen`; zero before and after
  Rank* before;           // one for each word of `seen`
};

// Writes `width` sums for every rank, whether it occurs or not.
void fill_histogram(const Ranks& ranks, const LabelStatistics& terms, double* sums);

// Closes the gaps among `count` such bins, and returns how many are left.
Index drop_empty_bins(Index count, Index width, const HistogramSpace& space);

// Both at once, in the time of the rows alone. `by_comparing` is for at most 64 of them.
Index sparse_histogram(const Ranks& ranks, const LabelStatistics& terms,
                       const HistogramSpace& space, bool by_comparing);

// Bins of 2^shift ranks from `low` to `high`. The first and the last take the ranks beyond.
struct RankBins {
  Rank low;
  Rank high;
  int shift;

  Rank operator()(Rank rank) const { return (std::min(std::max(rank, low), high) - low) >> shift; }
  Index count() const { return (*this)(high) + 1; }
};

// A histogram of such bins, with room for all of them. Unless null, `row_bins` gets that of each
// row.
Index coarse_histogram(const Ranks& ranks, RankBins binning, const LabelStatistics& terms,
                       const HistogramSpace& space, std::uint16_t* row_bins);

}  // namespace kernel
}  // namespace bosket
