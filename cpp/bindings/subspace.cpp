#include "bindings/runtime.hpp"
#include "subspace/clique/clique.hpp"
#include "subspace/fires/fires.hpp"
#include "subspace/hisc/hisc.hpp"
#include "subspace/proclus/proclus.hpp"

namespace bosket {
namespace {

void require_subspace(const Subspace& dims, Index columns) {
  require(!dims.empty() && all_below(dims, columns), "Expected columns of the table.");
}

void require_intervals(int intervals) {
  require(intervals >= 1 && intervals <= no_interval, "Expected 1 to 255 intervals.");
}

IntervalTable cells_of(const Array<Interval>& cells) {
  require(cells.ndim() == 2 && cells.size() > 0, "Expected the cells of some rows, by column.");
  return {cells.data(), cells.shape(1), cells.shape(0)};
}

Shaped<Interval> find_cells(DenseRows table, const Array<double>& lows, const Array<double>& highs,
                            int intervals) {
  require(lows.size() == table.columns && highs.size() == table.columns,
          "Expected a range for each column.");
  require_intervals(intervals);
  return {interval_cells(table, lows.data(), highs.data(), intervals), {table.columns, table.rows}};
}

auto find_rows_in_units(const Array<Interval>& grid, const Subspace& dims,
                        const Array<Interval>& units) {
  const IntervalTable cells = cells_of(grid);
  require_subspace(dims, cells.columns);
  require(units.ndim() == 2 && units.shape(1) == std::ssize(dims), "Expected units of the dims.");
  return rows_in_units(cells, dims, span_of(units));
}

py::object run_clique(const Array<Interval>& grid, int intervals, double threshold, Index max_dims,
                      Index max_candidates, bool prune) {
  require_intervals(intervals);
  const CliqueOptions options{intervals, threshold, max_dims,
                              std::min<Index>(max_candidates, INT32_MAX), prune};
  std::optional<CliqueResult> found = compute([&] { return clique(cells_of(grid), options); });
  if (!found) return py::none();
  py::array maximal = to_numpy(std::move(found->maximal)).view("bool");
  return py::cast(
      fields(found->items, found->starts, found->n_dims, found->sizes, maximal, found->labelled));
}

auto run_proclus(DenseRows table, Index clusters, const Subspace& columns, Index total_dims,
                 Index sample_size, Index restarts, Index patience, Random random) {
  const Index width = std::ssize(columns);
  require_subspace(columns, table.columns);
  require(clusters >= 1 && clusters <= std::min(table.rows, sample_size),
          "Expected a row for each cluster.");
  require(total_dims >= clusters * std::min<Index>(2, width) && total_dims <= clusters * width,
          "Expected from two to all columns for each cluster.");
  require(restarts >= 1 && patience >= 1, "Expected at least one round.");
  auto found =
      proclus(table, {clusters, columns, total_dims, sample_size, restarts, patience}, random);
  return fields(found.medoids, found.dims, found.cost);
}

Matrix find_segmental_distances(DenseRows table, const Array<double>& points,
                                const std::vector<Subspace>& dims) {
  const Matrix centers = matrix_of(points, table.columns);
  require(std::ssize(dims) == centers.rows(), "Expected columns for each centre.");
  for (const Subspace& subspace : dims) require_subspace(subspace, table.columns);
  return segmental_distances(table, centers, dims);
}

auto run_fires(DenseRows table, const std::vector<std::tuple<Index, double, double>>& ranges,
               double least_part, Index neighbors, Index min_shared, Index min_merges) {
  require(least_part > 0 && neighbors >= 1, "Expected positive sizes.");
  std::vector<BaseCluster> bases;
  for (const auto& [column, low, high] : ranges) {
    require(column >= 0 && column < table.columns, "Expected columns of the table.");
    bases.push_back({column, low, high});
  }
  std::vector<std::pair<std::vector<Index>, Index>> found;
  for (auto& each :
       approximate_clusters(table, bases, {least_part, neighbors, min_shared, min_merges})) {
    found.emplace_back(std::move(each.bases), each.common_rows);
  }
  return found;
}

Shaped<double> find_variances(DenseRows table, Index k) {
  require(k >= 1 && k <= table.rows, "Expected at most as many neighbours as rows.");
  return {neighborhood_variances(table, k), {table.rows, table.columns}};
}

auto run_hisc(DenseRows table, const Array<bool>& preferences, double max_gap) {
  require(preferences.size() == table.rows * table.columns,
          "Expected a preference for each value.");
  HiscOrder found = hisc_order(table, preferences.data(), max_gap);
  return fields(found.ordering, found.dimensions, found.distances);
}

}  // namespace

void bind_subspace(py::module_& module) {
  module.def("interval_cells", find_cells, "rows"_a, "lows"_a, "highs"_a, "intervals"_a, computes);
  module.def("rows_in_units", find_rows_in_units, "cells"_a, "dims"_a, "units"_a, computes);
  module.def("clique", run_clique, "cells"_a, "intervals"_a, "threshold"_a, "max_dims"_a,
             "max_candidates"_a, "prune"_a);
  module.def("proclus", run_proclus, "rows"_a, "clusters"_a, "columns"_a, "total_dims"_a,
             "sample_size"_a, "restarts"_a, "patience"_a, "seed"_a, computes);
  module.def("segmental_distances", find_segmental_distances, "rows"_a, "centers"_a, "dims"_a,
             computes);
  module.def("approximate_clusters", run_fires, "rows"_a, "bases"_a, "least_part"_a, "neighbors"_a,
             "min_shared"_a, "min_merges"_a, computes);
  module.def("neighborhood_variances", find_variances, "rows"_a, "k"_a, computes);
  module.def("hisc_order", run_hisc, "rows"_a, "preferences"_a, "max_gap"_a, computes);
}

}  // namespace bosket
