#pragma once

#include <vector>

#include "metric/metric.hpp"

namespace bosket {

// Sparse rows that are built one after another.
class OwnedSparseRows {
 public:
  void append(std::span<const SparseEntry> row) {
    for (const auto [column, value] : row) {
      indices_.push_back(column);
      values_.push_back(value);
      columns_ = std::max<Index>(columns_, column + Index{1});
    }
    starts_.push_back(std::ssize(values_));
  }

  SparseRows view() const {
    return {starts_.data(), indices_.data(), {values_.data()}, std::ssize(starts_) - 1, columns_};
  }

 private:
  std::vector<std::int64_t> starts_ = {0};
  std::vector<std::int32_t> indices_;
  std::vector<double> values_;
  Index columns_ = 0;
};

// Some sparse rows by column. A rare column lists the positions of its rows; a frequent one is
// dense. Columns are hashed, so the size follows the entries and not the vocabulary.
class Postings {
 public:
  struct Column {
    std::int32_t index = -1;
    std::int32_t count = 0;
    std::int32_t slot = 0;  // among the dense columns; slot 0 holds zeros
    Index start = 0;        // of its list, if it has no slot
  };

  // Only counts the entries. `fill` then takes the same rows, in any order.
  Postings(const SparseRows& table, RowIds rows);

  // Columns with at least `least_dense` entries are dense, in panels of `panel_width` positions.
  void fill(const SparseRows& table, RowIds rows, double least_dense, Index panel_width);

  // The same in one panel, for `sum_shared`.
  static Postings in_one_panel(const SparseRows& table, RowIds rows);

  std::span<const Column> columns() const { return std::span(columns_).subspan(1); }

  // A column that no row stores has a count of 0.
  const Column& find(std::int32_t column_index) const {
    return columns_[buckets_[bucket_of(column_index)]];
  }

  // Calls visit(position, value) for the entries of a column that is not dense.
  template <class Visit>
  void for_each(const Column& column, Visit visit) const {
    const RowId* positions = positions_.data() + column.start;
    const double* values = values_.data() + column.start;
    for (Index at = 0, count = column.count; at < count; ++at) visit(positions[at], values[at]);
  }

  // By slot, and then by position within the panel.
  const double* panel(Index number) const { return &dense_[number * slots_ * panel_width_]; }
  Index panel_width() const { return panel_width_; }

  // For each position of the one panel, the sum of term(a, b) over the columns that it shares with
  // a row, in their order. term(a, 0) is 0.
  template <class Term>
  void sum_shared(const SparseRows& table, Index row, Term term, double* __restrict out) const {
    if (panel_width_ == narrow) {
      double sums[narrow] = {};
      table.for_each(row, [&](std::int32_t column_index, double a) {
        const double* values = &dense_[find(column_index).slot * narrow];
        for (Index at = 0; at < narrow; ++at) sums[at] += term(a, values[at]);
      });
      std::ranges::copy(sums, out);
      return;
    }
    const Index width = panel_width_;
    std::fill_n(out, width, 0.0);
    table.for_each(row, [&](std::int32_t column_index, double a) {
      if (const Column& column = find(column_index); column.slot == 0) {
        for_each(column, [&](RowId position, double b) { out[position] += term(a, b); });
      } else {
        const double* values = &dense_[column.slot * width];
        for (Index at = 0; at < width; ++at) out[at] += term(a, values[at]);
      }
    });
  }

 private:
  // So few rows keep every column dense, and their sums need no branch.
  static constexpr Index narrow = 8;

  // Linear probing, up to the column's bucket or an empty one. Which of the two it is cannot be
  // foreseen, so one test covers both.
  Index bucket_of(std::int32_t column_index) const {
    Index bucket = static_cast<std::uint64_t>(column_index) * 0x9e3779b97f4a7c15 >> shift_;
    while (std::int64_t{columns_[buckets_[bucket]].index ^ column_index} * buckets_[bucket] != 0) {
      bucket = (bucket + 1) & (std::ssize(buckets_) - 1);
    }
    return bucket;
  }

  int shift_;
  Buffer<std::int32_t> buckets_;
  std::vector<Column> columns_{1};  // the first stands for all that are absent
  Buffer<RowId> positions_;
  Buffer<double> values_;
  Index slots_ = 1;
  Index panel_width_ = 0;
  Buffer<double> dense_;
};

}  // namespace bosket
