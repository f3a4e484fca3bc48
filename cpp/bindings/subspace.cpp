#include "bindings/runtime.hpp"
#include "subspace/clique/clique.hpp"
#include "subspace/fires/fires.hpp"
#include "subspace/hisc/hisc.hpp"
#include "subspace/proclus/proclus.hpp"

namespace bosket {
namespace {

void require_subspace(const Subspace& dims, Index columns) {
  const auto exists = [&](Index dim) { return dim >= 0 && dim < columns; };
  require(!dims.empty() && std::ranges::all_of(dims, exists), "Expected columns of the table.");
}

void require_intervals(int intervals) {
  require(intervals >= 1 && intervals <= no_interval, "Expected 1 to 255 intervals.");
}

IntervalTable cells_of(const Array<Interval>& cells) {
  require(cells.ndim() == 2 && cells.size() > 0, "Expected the cells of some rows, by column.");
  return {cells.data(), cells.shape(1), cells.shape(0)};
}

py::array find_cells(const py::array& rows, const Array<double>& lows, const Array<double>& highs,
                     int intervals) {
  const DenseRows table = dense_rows_of(rows);
  require(lows.size() == table.columns && highs.size() == table.columns,
          "Expected a range for each column.");
  require_intervals(intervals);
  return to_numpy(
             compute([&] { return interval_cells(table, lows.data(), highs.data(), intervals); }))
      .reshape({table.columns, table.rows});
}

py::array find_rows_in_units(const Array<Interval>& grid, const Subspace& dims,
                             const Array<Interval>& units) {
  const IntervalTable cells = cells_of(grid);
  require_subspace(dims, cells.columns);
  require(units.ndim() == 2 && units.shape(1) == std::ssize(dims), "Expected units of the dims.");
  return to_numpy(compute([&] { return rows_in_units(cells, dims, span_of(units)); }));
}

py::object run_clique(const Array<Interval>& grid, int intervals, double threshold, Index max_dims,
                      Index max_candidates, bool prune) {
  const IntervalTable cells = cells_of(grid);
  require_intervals(intervals);
  const CliqueOptions options{intervals, threshold, max_dims,
                              std::min<Index>(max_candidates, INT32_MAX), prune};
  std::optional<CliqueResult> found = compute([&] { return clique(cells, options); });
  if (!found) return py::none();
  return py::make_tuple(to_numpy(std::move(found->items)), to_numpy(std::move(found->starts)),
                        to_numpy(std::move(found->n_dims)), to_numpy(std::move(found->sizes)),
                        to_numpy(std::move(found->maximal)).view("bool"), found->labelled);
}

py::tuple run_proclus(const py::array& rows, Index clusters, const Subspace& columns,
                      Index total_dims, Index sample_size, Index restarts, Index patience,
                      std::uint64_t seed) {
  const DenseRows table = dense_rows_of(rows);
  const Index width = std::ssize(columns);
  require_subspace(columns, table.columns);
  require(clusters >= 1 && clusters <= std::min(table.rows, sample_size),
          "Expected a row for each cluster.");
  require(total_dims >= clusters * std::min<Index>(2, width) && total_dims <= clusters * width,
          "Expected from two to all columns for each cluster.");
  require(restarts >= 1 && patience >= 1, "Expected at least one round.");
  const ProclusOptions options{clusters, columns, total_dims, sample_size, restarts, patience};
  ProclusResult found = compute([&] { return proclus(table, options, Random(seed)); });
  return py::make_tuple(to_numpy(std::move(found.medoids)), found.dims, found.cost,
                        found.tight_dims);
}

py::array find_segmental_distances(const py::array& rows, const Array<double>& points,
                                   const std::vector<Subspace>& dims) {
  const DenseRows table = dense_rows_of(rows);
  const Matrix centers = matrix_of(points, table.columns);
  require(std::ssize(dims) == centers.rows(), "Expected columns for each centre.");
  for (const Subspace& subspace : dims) require_subspace(subspace, table.columns);
  return to_numpy(compute([&] { return segmental_distances(table, centers, dims); }));
}

py::list run_fires(const py::array& rows,
                   const std::vector<std::tuple<Index, double, double>>& ranges, double least_part,
                   Index neighbors, Index min_shared, Index min_merges) {
  const DenseRows table = dense_rows_of(rows);
  require(least_part > 0 && neighbors >= 1, "Expected positive sizes.");
  std::vector<BaseCluster> bases;
  for (const auto& [column, low, high] : ranges) {
    require(column >= 0 && column < table.columns, "Expected columns of the table.");
    bases.push_back({column, low, high});
  }
  const FiresOptions options{least_part, neighbors, min_shared, min_merges};
  py::list found;
  for (const auto& each : compute([&] { return approximate_clusters(table, bases, options); })) {
    found.append(py::make_tuple(each.bases, each.common_rows));
  }
  return found;
}

py::array find_variances(const py::array& rows, Index k) {
  const DenseRows table = dense_rows_of(rows);
  require(k >= 1 && k <= table.rows, "Expected at most as many neighbours as rows.");
  return to_numpy(compute([&] { return neighborhood_variances(table, k); }))
      .reshape({table.rows, table.columns});
}

py::tuple run_hisc(const py::array& rows, const Array<bool>& preferences, double max_gap) {
  const DenseRows table = dense_rows_of(rows);
  require(preferences.size() == table.rows * table.columns,
          "Expected a preference for each value.");
  HiscOrder found = compute([&] { return hisc_order(table, preferences.data(), max_gap); });
  return py::make_tuple(to_numpy(std::move(found.ordering)), to_numpy(std::move(found.dimensions)),
                        to_numpy(std::move(found.distances)));
}

}  // namespace

void bind_subspace(py::module_& module) {
  module.def("interval_cells", find_cells, "rows"_a, "lows"_a, "highs"_a, "intervals"_a);
  module.def("rows_in_units", find_rows_in_units, "cells"_a, "dims"_a, "units"_a);
  module.def("clique", run_clique, "cells"_a, "intervals"_a, "threshold"_a, "max_dims"_a,
             "max_candidates"_a, "prune"_a);
  module.def("proclus", run_proclus, "rows"_a, "clusters"_a, "columns"_a, "total_dims"_a,
             "sample_size"_a, "restarts"_a, "patience"_a, "seed"_a);
  module.def("segmental_distances", find_segmental_distances, "rows"_a, "centers"_a, "dims"_a);
  module.def("approximate_clusters", run_fires, "rows"_a, "bases"_a, "least_part"_a, "neighbors"_a,
             "min_shared"_a, "min_merges"_a);
  module.def("neighborhood_variances", find_variances, "rows"_a, "k"_a);
  module.def("hisc_order", run_hisc, "rows"_a, "preferences"_a, "max_gap"_a);
}

}  // namespace bosket
