#include "metric/postings.hpp"

#include <bit>

#include "runtime/parallel.hpp"

namespace bosket {
namespace {

constexpr Index rows_to_a_checkpoint = 1024;

}  // namespace

Postings::Postings(const SparseRows& table, RowIds rows) {
  Index entries = 0;
  for (const RowId row : rows) entries += table.starts[row + 1] - table.starts[row];
  const Index most = std::min(entries, table.columns);
  // A small table is kept nearly empty, so that a search seldom meets another column.
  shift_ =
      64 - std::bit_width<std::size_t>(std::max(2 * most, std::min<Index>(32 * most, 4095)) | 1);
  buckets_.assign(Index{1} << (64 - shift_), 0);
  for (Index done = 0; const RowId row : rows) {
    if (++done % rows_to_a_checkpoint == 0) checkpoint();
    table.for_each(row, [&](std::int32_t column_index, double) {
      std::int32_t& number = buckets_[bucket_of(column_index)];
      if (number == 0) {
        number = static_cast<std::int32_t>(columns_.size());
        columns_.push_back({column_index});
      }
      ++columns_[number].count;
    });
  }
}

void Postings::fill(const SparseRows& table, RowIds rows, double least_dense, Index panel_width) {
  // Each list starts out at its end, and is filled backwards.
  Index listed = 0;
  for (Column& column : std::span(columns_).subspan(1)) {
    if (column.count >= least_dense) {
      column.slot = static_cast<std::int32_t>(slots_++);
    } else {
      column.start = listed += column.count;
    }
  }
  positions_.resize(listed);
  values_.resize(listed);
  panel_width_ = panel_width;
  dense_.assign(round_up(std::ssize(rows), panel_width) * slots_, 0.0);
  for (auto position = static_cast<RowId>(rows.size()); position-- > 0;) {
    if ((position + 1) % rows_to_a_checkpoint == 0) checkpoint();
    double* lane = &dense_[position / panel_width * slots_ * panel_width + position % panel_width];
    table.for_each(rows[position], [&](std::int32_t column_index, double value) {
      if (Column& column = columns_[buckets_[bucket_of(column_index)]]; column.slot > 0) {
        lane[column.slot * panel_width] = value;
      } else {
        positions_[--column.start] = position;
        values_[column.start] = value;
      }
    });
  }
}

Postings Postings::in_one_panel(const SparseRows& table, RowIds rows) {
  Postings postings(table, rows);
  const Index width = round_up(std::max<Index>(std::ssize(rows), 1), narrow);
  postings.fill(table, rows, width == narrow ? 0 : width / 3.0, width);
  return postings;
}

}  // namespace bosket
