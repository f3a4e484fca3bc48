#include "bindings/runtime.hpp"
#include "grid/occupancy.hpp"
#include "grid/summary.hpp"

namespace bosket {
namespace {

Cells cells_of(const Array<Coordinate>& table) {
  require(table.ndim() == 2 && table.shape(1) > 0, "Expected a row of coordinates for each cell.");
  const auto in_reach = [](Index at) { return std::abs(at) < farthest_cell; };
  require(std::ranges::all_of(span_of(table), in_reach), "Expected cells within reach.");
  return {.coordinates = table.data(), .count = table.shape(0), .dimensions = table.shape(1)};
}

Cells cells_like(const Array<Coordinate>& table, Cells others) {
  const Cells cells = cells_of(table);
  require(cells.dimensions == others.dimensions, "Expected cells of the same dimension.");
  return cells;
}

auto occupied(DenseRows rows, const OptionalWeights& weights, const std::vector<Index>& columns,
              const Array<double>& bounds, Index n_cells) {
  require(!columns.empty() && bounds.size() == 2 * std::ssize(columns),
          "Expected two bounds for each axis.");
  require(n_cells > 0 && n_cells <= farthest_cell, "Expected a number of cells within reach.");
  std::vector<Axis> axes;
  for (const double* ends = bounds.data(); const Index column : columns) {
    require(column >= 0 && column < rows.columns, "Expected a column of the table.");
    require(ends[0] <= ends[1] && std::isfinite(ends[1] - ends[0]), "Expected ordered bounds.");
    axes.push_back({.column = column, .low = ends[0], .high = ends[1], .cells = n_cells});
    ends += 2;
  }
  Occupancy found = occupy(rows, weights_of(weights, rows.rows), axes);
  Shaped<Coordinate> cells{std::move(found.coordinates),
                           {std::ssize(found.weights), std::ssize(axes)}};
  return fields(cells, found.weights, found.cell_of_row);
}

auto range_summary(DenseRows rows, const OptionalWeights& weights, Index column, double low,
                   double high) {
  require(column >= 0 && column < rows.columns, "Expected a column of the table.");
  const Summary found = summarize_range(rows, weights_of(weights, rows.rows), column, low, high);
  return std::tuple(found.minimum, found.maximum, found.minimum + found.rise,
                    std::sqrt(found.second) * (found.maximum - found.minimum));
}

// The fields of Summary, each by cell and column.
Shaped<double> cell_summaries(DenseRows rows, const OptionalWeights& weights,
                              const Array<CellId>& cell_of_row, const Array<double>& cell_weights) {
  const Index count = cell_weights.size();
  const auto is_cell = [&](CellId cell) { return cell >= no_cell && cell < count; };
  require(cell_of_row.size() == rows.rows && std::ranges::all_of(span_of(cell_of_row), is_cell),
          "Expected a cell for each row.");
  const auto found = summarize_cells(rows, weights_of(weights, rows.rows), span_of(cell_of_row),
                                     span_of(cell_weights));
  Buffer<double> out(6 * found.size());
  auto next = out.begin();
  for (const auto field : {&Summary::minimum, &Summary::maximum, &Summary::rise, &Summary::second,
                           &Summary::third, &Summary::fourth}) {
    serial_each(count, [&](Index cell) {
      for (Index at = cell; at < std::ssize(found); at += count) *next++ = found[at].*field;
    });
  }
  return {std::move(out), {6, count, rows.columns}};
}

auto found_cells(const Array<Coordinate>& table, const Array<Coordinate>& wanted) {
  const Cells cells = cells_of(table);
  return find_cells(cells, cells_like(wanted, cells));
}

auto connected(const Array<Coordinate>& table, bool corners) {
  return connect_cells(cells_of(table), corners);
}

auto heaviest(const Array<Coordinate>& table, const Array<double>& weights,
              const Array<Coordinate>& wanted) {
  const Cells cells = cells_of(table);
  require(weights.size() == cells.count, "Expected a weight for each cell.");
  return heaviest_neighbors(cells, span_of(weights), cells_like(wanted, cells));
}

auto filtered(const Array<Coordinate>& table, const Array<double>& values,
              const Array<double>& taps, std::int32_t first, std::int32_t step,
              const Array<Coordinate>& wanted) {
  const Cells cells = cells_of(table);
  require(values.size() == cells.count, "Expected a value for each cell.");
  return filter_cells(cells, span_of(values), {span_of(taps), first, step},
                      cells_like(wanted, cells));
}

}  // namespace

void bind_grid(py::module_& module) {
  module.def("occupy", occupied, "rows"_a, "weights"_a, "columns"_a, "bounds"_a, "n_cells"_a,
             computes);
  module.def("summarize_range", range_summary, "rows"_a, "weights"_a, "column"_a, "low"_a, "high"_a,
             computes);
  module.def("summarize_cells", cell_summaries, "rows"_a, "weights"_a, "cell_of_row"_a,
             "cell_weights"_a, computes);
  module.def("find_cells", found_cells, "cells"_a, "wanted"_a, computes);
  module.def("connect_cells", connected, "cells"_a, "corners"_a, computes);
  module.def("heaviest_neighbors", heaviest, "cells"_a, "weights"_a, "wanted"_a, computes);
  module.def("filter_cells", filtered, "cells"_a, "values"_a, "taps"_a, "first"_a, "step"_a,
             "wanted"_a, computes);
}

}  // namespace bosket
