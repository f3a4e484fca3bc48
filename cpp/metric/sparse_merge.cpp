#include "metric/sparse_merge.hpp"

#include "kernels/table.hpp"
#include "metric/postings.hpp"
#include "runtime/sort.hpp"

namespace bosket {
namespace {

constexpr Index panel_width = kernel::sparse_panel_width;

RowIds panel_rows(RowIds rows, Index first) {
  return rows.subspan(first, std::min(panel_width, std::ssize(rows) - first));
}

// The columns that any of the rows stores, ascending, and then INT32_MAX.
std::vector<std::int32_t> stored_columns(const SparseRows& table, RowIds rows) {
  std::vector<std::int32_t> columns = {INT32_MAX};
  for (const RowId row : rows)
    table.for_each(row, [&](std::int32_t column, double) { columns.push_back(column); });
  std::ranges::sort(columns);
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  return columns;
}

// A pair costs a lane's step for each column that any row of its panel stores.
void merge_with_panels(Distance kind, const SparseRows& table, const SparseRows& others,
                       const Tile& tile) {
  std::vector<double> panel;
  for (Index first = 0; first < std::ssize(tile.columns); first += panel_width, checkpoint()) {
    const RowIds own = panel_rows(tile.columns, first);
    const std::vector<std::int32_t> columns = stored_columns(others, own);
    panel.assign(columns.size() * panel_width, 0);
    for (Index lane = 0; lane < std::ssize(own); ++lane) {
      others.for_each(own[lane], [&](std::int32_t column, double value) {
        panel[(std::ranges::lower_bound(columns, column) - columns.begin()) * panel_width + lane] =
            value;
      });
    }
    kernels().sparse_distance_tile({kind, table, tile.rows, columns.data(), panel.data(),
                                    std::ssize(own), tile.out + first, tile.stride});
  }
}

// Some rows in blocks of a fixed size, each with its entries in the order of their columns.
class SweptBlocks {
 public:
  SweptBlocks(const SparseRows& table, RowIds rows, std::int32_t size)
      : rows_(std::ssize(rows)), size_(size) {
    Buffer<kernel::BlockEntry> sorted;
    for (std::int32_t at = 0; at < rows_; ++at) {
      if (at % size == 0) starts_.push_back(std::ssize(sorted) + at / size), checkpoint();
      table.for_each(rows[at], [&](std::int32_t column, double value) {
        sorted.push_back({column, at, value});
      });
    }
    parallel_sort(sorted, [](const kernel::BlockEntry& entry) { return entry.column; });
    entries_.resize(sorted.size() + starts_.size());
    std::vector<Index> ends = starts_;
    for (const auto [column, at, value] : sorted)
      entries_[ends[at / size]++] = {column, at % size, value};
    for (const Index end : ends) entries_[end] = {.column = INT32_MAX};
  }

  kernel::SweptBlock starting_at(Index row) const {
    return {&entries_[starts_[row / size_]], std::min(size_, rows_ - row)};
  }

 private:
  Index rows_, size_;
  std::vector<Index> starts_;
  Buffer<kernel::BlockEntry> entries_;
};

// A pair costs a lane's step for each entry of its own, whatever the other rows store.
void merge_by_sweeps(Distance kind, const SparseRows& table, const SparseRows& others,
                     const Tile& tile) {
  using kernel::sweep_height, kernel::sweep_width;
  const SweptBlocks down(table, tile.rows, sweep_height), across(others, tile.columns, sweep_width);
  for (Index top = 0; top < std::ssize(tile.rows); top += sweep_height) {
    for (Index left = 0; left < std::ssize(tile.columns); left += sweep_width, checkpoint()) {
      kernels().sweep_blocks(kind, down.starting_at(top), across.starting_at(left),
                             tile.out + top * tile.stride + left, tile.stride);
    }
  }
}

// A panel repays its zeros if each of its columns holds about five entries, or if there are too
// few rows to repay a sort.
bool repay_a_sweep(const SparseRows& table, RowIds rows) {
  if (std::ssize(rows) < panel_width / 2) return false;
  Index entries = 0;
  for (const RowId row : rows) entries += table.starts[row + 1] - table.starts[row];
  return entries < 5 * std::ssize(Postings(table, rows).columns());
}

}  // namespace

void merge_sparse_rows(Distance kind, const SparseRows& table, const SparseRows& others,
                       const Tile& tile) {
  const bool sums_gaps = kind != Distance::chebyshev && kind != Distance::canberra;
  const bool sweeps = sums_gaps && repay_a_sweep(others, panel_rows(tile.columns, 0));
  (sweeps ? merge_by_sweeps : merge_with_panels)(kind, table, others, tile);
}

}  // namespace bosket
