#include "subspace/clique/cells.hpp"

#include <ranges>

#include "runtime/parallel.hpp"

namespace bosket {

Buffer<Interval> interval_cells(const DenseRows& table, const double* lows, const double* highs,
                                int intervals) {
  Buffer<Interval> cells(table.rows * table.columns);
  parallel_blocks(table.rows, 512, [&](Index begin, Index end) {
    for (Index column = 0; column < table.columns; ++column) {
      const double low = lows[column], high = highs[column];
      for (Index row = begin; row < end; ++row) {
        const double value = table(row, column);
        const double position = std::min(intervals - 1.0, intervals * (value - low) / (high - low));
        const bool inside = low <= value && value <= high && low < high;
        cells[column * table.rows + row] = inside ? static_cast<Interval>(position) : no_interval;
      }
    }
  });
  return cells;
}

Buffer<Index> rows_in_units(const IntervalTable& cells, std::span<const std::int32_t> dims,
                            std::span<const Interval> units) {
  const Index width = std::ssize(dims);
  const auto all = std::views::iota(RowId{0}, static_cast<RowId>(units.size() / width));
  if (all.empty()) return {};
  const auto interval_at = [&](Index at) {
    return [&units, width, at](RowId unit) { return units[unit * width + at]; };
  };

  // Most rows lie outside the box around the units, and often the units fill it.
  Buffer<std::uint8_t> in_box(cells.rows, 1);
  double volume = 1;
  for (Index at = 0; at < width; ++at) {
    const auto [low, high] = std::ranges::minmax(all | std::views::transform(interval_at(at)));
    volume *= high - low + 1;
    const auto keep = [low, high](std::uint8_t kept, Interval interval) -> std::uint8_t {
      return kept & (low <= interval) & (interval <= high);
    };
    const std::span column(cells.intervals + dims[at] * cells.rows, cells.rows);
    std::ranges::transform(in_box, column, in_box.begin(), keep);
  }
  Buffer<Index> rows = parallel_select<Index>(cells.rows, [&](Index row) { return in_box[row]; });
  if (volume == all.size()) return rows;

  parallel_each(std::ssize(rows), [&](Index position) {
    // The units that agree with the row so far are consecutive.
    std::ranges::subrange agreeing(all);
    for (Index at = 0; at < width; ++at) {
      agreeing = std::ranges::equal_range(agreeing.begin(), agreeing.end(),
                                          cells(rows[position], dims[at]), {}, interval_at(at));
    }
    if (agreeing.empty()) rows[position] = -1;
  });
  std::erase(rows, -1);
  return rows;
}

}  // namespace bosket
