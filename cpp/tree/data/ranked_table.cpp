#include "tree/data/ranked_table.hpp"

#include <cmath>
#include <cstring>

namespace bosket {
namespace {

constexpr Rank unknown = UINT32_MAX;

struct Numbered {
  double value;
  Rank number;
};

// Numbers the distinct values in order of appearance, from `first` on, and gives up if they are
// many. That spares most real columns a sort of all their rows.
bool number_by_hashing(std::span<const double> values, Rank first, Rank* numbers,
                       Buffer<Numbered>& distinct) {
  const Index most = std::min<Index>(std::ssize(values) / 4, 8192);
  const int bits = std::bit_width<std::size_t>(4 * most | 1);
  std::vector<Rank> slots(Index(1) << bits, unknown);
  distinct.reserve(most);
  Index collisions = 0;
  for (Index row = 0; row < std::ssize(values); ++row) {
    const double value = values[row] + 0.0;  // no negative zero
    if (std::isnan(value)) {
      numbers[row] = unknown;
      continue;
    }
    const auto key = std::bit_cast<std::uint64_t>(value);
    std::size_t slot = (key ^ key >> 32) * 0x9e3779b97f4a7c15 >> (64 - bits);
    while (slots[slot] != unknown && distinct[slots[slot]].value != value) {
      if (++collisions > 4 * std::ssize(values)) return false;
      slot = (slot + 1) & (slots.size() - 1);
    }
    if (slots[slot] == unknown) {
      if (std::ssize(distinct) == most || std::ssize(distinct) >= tuning::hashed_ranks)
        return false;
      slots[slot] = static_cast<Rank>(distinct.size());
      distinct.push_back({value, first + slots[slot]});
    }
    numbers[row] = first + slots[slot];
  }
  return true;
}

// Sets the column's distinct values, and returns the rank of each of `values`.
Buffer<Rank> rank(std::span<const double> values, RankedColumn& column) {
  // Each block of rows lists its values, under numbers that are among its own row numbers.
  const Index count = std::ssize(values), block = std::max(2 * light_block, divide_up(count, 32));
  Buffer<Rank> numbers(count);
  std::vector<Buffer<Numbered>> lists(divide_up(count, block));
  std::atomic<bool> has_missing = false;
  parallel_blocks(count, block, [&](Index begin, Index end) {
    Buffer<Numbered> own;
    if (!number_by_hashing(values.subspan(begin, end - begin), begin, &numbers[begin], own)) {
      own.clear();
      own.reserve(end - begin);
      for (Rank row = begin; row < end; ++row) {
        numbers[row] = std::isnan(values[row]) ? unknown : row;
        if (numbers[row] == row) own.push_back({values[row] + 0.0, row});
      }
    }
    if (std::count(&numbers[begin], numbers.data() + end, unknown)) has_missing = true;
    lists[begin / block] = std::move(own);
  });
  Buffer<Numbered> known = concatenate(std::move(lists));
  parallel_sort(known, [](const Numbered& each) { return each.value; });

  Buffer<Rank> rank_of(count);
  column.values.reserve(known.size());
  for (const auto& [value, number] : known) {
    if (column.values.empty() || column.values.back() != value) column.values.push_back(value);
    rank_of[number] = column.missing() - 1;
  }
  column.values.shrink_to_fit();
  for (Index at = 0; at < column.missing() && column.missing() > column.fence_gap;
       at += column.fence_gap)
    column.fences.push_back(column.values[at]);
  column.has_missing = has_missing;
  parallel_each(count, [&, missing = column.missing()](Index row) {
    numbers[row] = numbers[row] == unknown ? missing : rank_of[numbers[row]];
  });
  return numbers;
}

using Drafts = std::vector<std::shared_ptr<RankedColumn>>;

void add_records(const Drafts& columns, Index rows) {
  std::vector<Index> offsets(columns.size());
  Index record_bytes = 0;
  for (const int bytes : {4, 2, 1}) {  // the widest first, so that all are aligned
    for (Index at = 0; at < std::ssize(columns); ++at) {
      if (columns[at]->by_column.bytes != bytes) continue;
      offsets[at] = std::exchange(record_bytes, record_bytes + bytes);
    }
  }
  record_bytes = round_up(record_bytes, 4);
  if (rows * record_bytes < tuning::row_records) return;

  const auto records = std::make_shared<Buffer<std::byte>>(rows * record_bytes + sizeof(Rank));
  for (Index at = 0; at < std::ssize(columns); ++at) {
    RankedColumn& column = *columns[at];
    column.records = records;
    column.by_row = column.by_column;
    column.by_row.data = records->data() + offsets[at];
    column.by_row.stride = record_bytes;
  }
  parallel_blocks(rows, std::max<Index>(64, block_for(record_bytes)), [&](Index begin, Index end) {
    for (Index at = 0; at < std::ssize(columns); ++at) {
      const Ranks& from = columns[at]->by_column;
      const auto copy = [&, to = records->data() + offsets[at]](auto bytes) {
        for (Index row = begin; row < end; ++row) {
          std::memcpy(to + row * record_bytes, from.data + row * bytes, bytes);
        }
      };
      if (from.bytes == 1) copy(std::integral_constant<Index, 1>());
      if (from.bytes == 2) copy(std::integral_constant<Index, 2>());
      if (from.bytes == 4) copy(std::integral_constant<Index, 4>());
    }
  });
}

}  // namespace

RankedTable::RankedTable(const DenseRows& table, std::span<const ColumnType> types)
    : rows_(table.rows) {
  Stage stage("ranking", table.columns);
  Drafts columns(table.columns);
  // Neighbouring columns share cache lines, so those of a wide table are copied out together.
  const Index together = std::clamp<Index>(table.columns / 32, 1, 16);
  budget_threads((8.0 * together + 64) * rows_);
  parallel_blocks(table.columns, together, [&](Index begin, Index end) {
    Buffer<double> values((end - begin) * rows_);
    table.values.visit([&](const auto* stored) {
      parallel_each(rows_,
                    [=, rows = rows_, width = table.columns, out = values.data()](Index row) {
                      for (Index at = begin; at < end; ++at)
                        out[(at - begin) * rows + row] = stored[row * width + at];
                    });
    });
    for (Index at = begin; at < end; ++at) {
      RankedColumn& column = *(columns[at] = std::make_shared<RankedColumn>());
      column.type = types[at];
      const auto ranks = rank(std::span(values).subspan((at - begin) * rows_, rows_), column);
      column.store(rows_, [from = ranks.data()](Index row) { return from[row]; });
      stage.advance();
    }
  });
  add_records(columns, rows_);
  columns_.assign(columns.begin(), columns.end());
  summarize();
}

RankedTable::RankedTable(const SparseRows& transposed, std::span<const int> directions)
    : rows_(transposed.columns), columns_(transposed.rows) {
  const auto ranked = [&](Index at) {
    const auto column = std::make_shared<RankedColumn>();
    column->type.direction = directions.empty() ? 0 : directions[at];
    Buffer<double> values;
    Buffer<RowId> rows;
    transposed.for_each(at, [&](RowId row, double value) {
      rows.push_back(row);
      values.push_back(value);
    });
    if (std::ssize(rows) < rows_) values.push_back(0);
    Buffer<Rank> ranks = rank(values, *column);
    column->rank_of_zero = ranks.back();
    column->sparse =
        1.0 * std::ssize(rows) / rows_ < tuning::dense_column && std::ssize(rows) < rows_;
    if (column->sparse) {
      column->stored_rows = std::move(rows);
    } else {
      Buffer<Rank> all(rows_, column->rank_of_zero);
      for (Index i = 0; i < std::ssize(rows); ++i) all[rows[i]] = ranks[i];
      ranks = std::move(all);
    }
    column->store(std::ssize(ranks), [&](Index i) { return ranks[i]; });
    return column;
  };
  // Most columns of hashed features are empty, and all of those share one entry.
  std::shared_ptr<const RankedColumn> empty;
  Buffer<RowId> occupied;
  for (RowId at = 0; at < size(); ++at) {
    if (transposed.starts[at] < transposed.starts[at + 1]) {
      occupied.push_back(at);
    } else {
      columns_[at] = empty ? empty : empty = ranked(at);
    }
  }
  parallel_for(std::ssize(occupied),
               [&](Index at) { columns_[occupied[at]] = ranked(occupied[at]); });

  const Index cells = transposed.starts[size()];
  Buffer<RowId> column_of(cells);
  for (const RowId at : occupied)
    std::fill(column_of.data() + transposed.starts[at],
              column_of.data() + transposed.starts[at + 1], at);
  row_columns_.resize(cells);
  row_starts_ = counting_sort(
      cells, rows_, [&](Index cell) { return transposed.indices[cell]; },
      [&](Index cell, Index position) { row_columns_[position] = column_of[cell]; });
  summarize();
}

void RankedTable::summarize() {
  for (const auto& column : columns_) {
    sparse_ |= column->sparse;
    constrained_ |= column->type.direction != 0;
    most_values_ = std::max(most_values_, column->by_column.count);
  }
}

Ranks RankedTable::unpack(const RankedColumn& column, const LabelStatistics& terms,
                          Buffer<Rank>& scratch) const {
  scratch.resize(rows_);
  const Buffer<RowId>& stored = column.stored_rows;
  for (Index i = 0; i < terms.rows; ++i)
    scratch[terms.samples[i * terms.per_row].row] = column.rank_of_zero;
  column.by_column.visit([&](auto rank_at) {
    for (RowId at = 0; at < std::ssize(stored); ++at) scratch[stored[at]] = rank_at(at);
  });
  const auto* data = reinterpret_cast<const std::byte*>(scratch.data());
  return {data, sizeof(Rank), sizeof(Rank), column.by_column.count};
}

}  // namespace bosket
