// A table whose values are replaced by their ranks. Growing a tree needs nothing but the order of
// the values, so each column is sorted once, however many trees are grown on it.
#pragma once

#include <memory>

#include "kernels/histogram.hpp"
#include "runtime/sort.hpp"

namespace bosket {

using Samples = std::span<const Sample>;

// The values of a nominal or ordinal column are the numbers of its levels.
struct ColumnType {
  Index levels = 0;
  bool nominal = false;
  int direction = 0;  // a monotonic constraint: 1 if predictions must rise with it, -1 if fall
  bool numeric() const { return levels == 0 && !nominal; }
};

struct RankedColumn {
  // A sparse column stores ranks for these rows only. The others hold zero.
  Buffer<RowId> stored_rows;
  bool sparse = false;
  Rank rank_of_zero = 0;

  ColumnType type;
  Buffer<double> values;  // distinct and ascending
  static constexpr Index fence_gap = 32;
  Buffer<double> fences;  // every so many of those, if there are more: an index that stays in cache
  bool has_missing = false;

  Buffer<std::byte> storage;
  Ranks by_column;

  // The same ranks within records that hold all of a row's, if the table has those.
  std::shared_ptr<const Buffer<std::byte>> records;
  Ranks by_row;

  Rank missing() const { return static_cast<Rank>(values.size()); }

  // Stores rank_of(i) for each i of [0, count), as narrowly as `values` allows.
  template <class RankOf>
  void store(Index count, RankOf rank_of) {
    const Index ranks = std::ssize(values) + has_missing;
    const auto store_as = [&]<class Stored>(Stored) {
      storage.resize(count * sizeof(Stored) + sizeof(Rank));  // as ColumnLanes reads whole words
      auto* stored = reinterpret_cast<Stored*>(storage.data());
      parallel_each(count, [=](Index i) { stored[i] = static_cast<Stored>(rank_of(i)); });
      by_column = {storage.data(), sizeof(Stored), sizeof(Stored), ranks};
    };
    if (ranks <= 1 << 8) return store_as(std::uint8_t());
    if (ranks <= 1 << 16) return store_as(std::uint16_t());
    store_as(std::uint32_t());
  }
};

class RankedTable {
 public:
  using Columns = std::vector<std::shared_ptr<const RankedColumn>>;

  // NaN is missing.
  RankedTable(const DenseRows& rows, std::span<const ColumnType> types);
  // Each row of `transposed` is a numeric column of the table. `directions` may be empty.
  RankedTable(const SparseRows& transposed, std::span<const int> directions);
  RankedTable(Index rows, Columns columns) : rows_(rows), columns_(std::move(columns)) {
    summarize();
  }

  Index rows() const { return rows_; }
  Index size() const { return std::ssize(columns_); }
  const RankedColumn& operator[](Index column) const { return *columns_[column]; }
  const Columns& columns() const { return columns_; }
  bool is_sparse() const { return sparse_; }  // in any column
  bool is_constrained() const { return constrained_; }
  Index most_values() const { return most_values_; }

  // Of a table that came sparse: the mean number of cells that a row stores, and a row's columns.
  double cells_per_row() const {
    return row_starts_.empty() ? infinity : 1.0 * row_starts_.back() / rows_;
  }
  RowIds columns_of(RowId row) const {
    return RowIds(row_columns_).subspan(row_starts_[row], row_starts_[row + 1] - row_starts_[row]);
  }

  // A sparse column has so few values that reaching them takes longer than reading them. Inlined,
  // as GCC drops a call that only prefetches.
  [[gnu::always_inline]] void prefetch(RowIds columns) const {
    if (!sparse_) return;
    for (const RowId at : columns) __builtin_prefetch(columns_[at].get());
    for (const RowId at : columns) __builtin_prefetch(columns_[at]->stored_rows.data());
  }

  // Ranks that hold for the rows of `terms`, from the layout that is quickest for so many rows.
  Ranks ranks(Index column, const LabelStatistics& terms, Buffer<Rank>& scratch) const {
    const RankedColumn& own = *columns_[column];
    if (own.sparse) return unpack(own, terms, scratch);
    return own.records && prefers_records(own.by_row.stride, terms.rows) ? own.by_row
                                                                         : own.by_column;
  }

 private:
  // The rows of a small node lie far apart, and cost a cache line for each column read. Their
  // records, once fetched, serve the whole subtree.
  bool prefers_records(Index record_bytes, Index rows) const {
    constexpr Index cache_bytes = 512 << 10, line_bytes = 64;
    return record_bytes <= line_bytes ? rows * 32 < rows_ : rows * record_bytes <= cache_bytes;
  }

  void summarize();
  Ranks unpack(const RankedColumn& column, const LabelStatistics& terms,
               Buffer<Rank>& scratch) const;

  Index rows_;
  Columns columns_;
  std::vector<Index> row_starts_;
  Buffer<RowId> row_columns_;
  bool sparse_ = false, constrained_ = false;
  Index most_values_ = 0;
};

inline LabelStatistics statistics_of(Samples samples, Index width = 1) {
  return {.samples = samples.data(), .rows = std::ssize(samples), .width = width};
}

// Moves the rows whose rank goes_back to the back, and counts the others. Both keep their order.
template <class GoesBack>
Index partition_rows(std::span<Sample> rows, const Ranks& ranks, Buffer<Sample>& scratch,
                     GoesBack goes_back) {
  return ranks.visit([=, aside = room_for(scratch, std::ssize(rows))](auto rank_of) {
    return stable_partition(rows, aside, [=, terms = statistics_of(rows)](Index at) {
      rank_of.fetch_ahead(terms, at);
      return goes_back(rank_of(terms.samples[at].row));
    });
  });
}

}  // namespace bosket
