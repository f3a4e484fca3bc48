// Where one strategy hands over to another. Both give the same result, or for numerical methods the
// same within rounding. The sizes of tasks, and the shapes that a path can take at all, stand
// beside their loops.
//
// tests/base/test_thresholds.py sets each to 0 and to infinity, and holds both sides to the twins.
// benchmarks/thresholds.py measures what each buys.
#pragma once

#include <atomic>
#include <map>
#include <string>

namespace bosket {

struct Threshold {
  static inline std::map<std::string, Threshold*> all;

  Threshold(const char* name, double initial) : value(initial) { all[name] = this; }

  friend bool operator<(double measure, Threshold& threshold) {
    const bool below = measure < threshold.value;
    if (!threshold.met[below].load(std::memory_order_relaxed)) threshold.met[below] = true;
    return below;
  }
  friend bool operator>=(double measure, Threshold& threshold) { return !(measure < threshold); }

  double value;
  std::atomic<bool> met[2] = {};  // from above and from below, so that tests know what they reach
};

namespace tuning {
#define THRESHOLD(name, value) \
  inline Threshold name { #name, value }

// Each line says what is compared with the value, and what happens below it.
THRESHOLD(radix_sort, 1024);            // items: a comparison sort
THRESHOLD(parallel_partition, 65536);   // items: one task partitions them
THRESHOLD(projected_index, 10);         // dimensions: the k-d tree holds them all
THRESHOLD(principal_axes, 513);         // wide rows: the index projects on columns
THRESHOLD(neighbor_heap, 65);           // k: neighbours are kept sorted
THRESHOLD(ranked_neighbors, 17);        // k: they are kept in vector registers
THRESHOLD(leaf_limits, 17);             // k: a search starts from limits in its own leaf
THRESHOLD(whole_tiles, 4);              // rows seen / k: tiles are not filtered
THRESHOLD(neighbor_lists, 33);          // list length: Borůvka's first rounds need no search
THRESHOLD(head_column, 1.0 / 64);       // share of the rows: a sparse column is a list
THRESHOLD(met_rows, 0.25);              // a query's listed entries / rows: it notes those it meets
THRESHOLD(merged_panels, 8);            // rows of a sparse tile: each pair is merged by itself
THRESHOLD(few_centers, 257);            // centres * (dimensions + 5): k-means keeps no bounds
THRESHOLD(dot_products, 1.001);         // their relative cost: a dimension in each lane
THRESHOLD(quantized_centers, 256);      // centres: groups are not screened in six bits
THRESHOLD(medoid_matrix, 20001);        // rows^2 / dimensions: swaps are priced on a matrix
THRESHOLD(center_matrix, 8193);         // about rows^2 / dimensions: Ward searches a matrix
THRESHOLD(bulk_merges, 0.125);          // share of clusters: the index follows the merges
THRESHOLD(nearest_first, 64);           // rows / (dimensions + 16): linkage keeps their order
THRESHOLD(silhouette_pairs, 0.6);       // share of pairs needed: bounds rule rivals out
THRESHOLD(iterative_eigensolver, 129);  // nodes: the dense solver
THRESHOLD(sparse_plane, 257);           // columns: SOM's start makes rows dense
THRESHOLD(hashed_grid, 4);              // cells / rows: they are counted in an array
THRESHOLD(packed_moments, 13);          // dimensions: moments are summed in registers
THRESHOLD(hashed_ranks, 8192);          // distinct values: they are hashed, not sorted
THRESHOLD(row_records, 256 << 10);      // bytes of ranks: no copy by row
THRESHOLD(dense_column, 0.125);         // density: a column stays sparse
THRESHOLD(zero_bin_stored, 64);         // stored values / rows: the zero bin by subtraction,
THRESHOLD(zero_bin_share, 0.125);       // if also the node's density is below this
THRESHOLD(dense_histogram, 1);          // rows / values: bins only for values that occur
THRESHOLD(bitmap_histogram, 65);        // rows: those are found by comparing
THRESHOLD(coarse_histogram, 1024);      // rows: no branch and bound over bins
THRESHOLD(column_bounds, 4);            // columns drawn: none over columns
THRESHOLD(all_cuts, 33);                // rows: columns are screened by trying every cut at once
THRESHOLD(coarse_ties, 0.5);            // share of ties: a coarse histogram is tried
THRESHOLD(cut_bounds, 32);              // values: C4.5 tries every cut
THRESHOLD(all_branches, 0.25);          // levels / rows: C4.5 makes empty branches at once
THRESHOLD(any_classes, 5);              // classes: a scan compiled for their number
THRESHOLD(many_classes, 12);            // classes, and their sums / rows: no scan by rows
THRESHOLD(row_columns, 4);       // a sparse node's cells / columns drawn: it lists its columns
THRESHOLD(branch_table, 1);      // rows / values: each row searches for its branch
THRESHOLD(compiled_rows, 256);   // rows of a task: trees are read in place
THRESHOLD(compiled_nodes, 8);    // nodes / rows: trees may be compiled,
THRESHOLD(compiled_columns, 4);  // if also columns / steps is below this

#undef THRESHOLD
}  // namespace tuning

}  // namespace bosket
