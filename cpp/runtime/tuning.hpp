// Every point at which one strategy hands over to another. Both sides give the same result, or for
// the numerical methods the same within rounding.
//
// tests/base/test_thresholds.py sets each to 0 and to infinity, and holds both sides to the twins.
// benchmarks/thresholds.py measures what each buys; one that buys less than 1.3x goes.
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

THRESHOLD(radix_sort, 1024);
THRESHOLD(parallel_partition, 65536);
THRESHOLD(projected_index, 7);
THRESHOLD(principal_axes, 513);
THRESHOLD(spanning_matrix, 2049);
THRESHOLD(neighbor_heap, 65);
THRESHOLD(leaf_limits, 17);
THRESHOLD(whole_tiles, 4);
THRESHOLD(neighbor_lists, 33);
THRESHOLD(few_centers, 257);
THRESHOLD(dot_products, 1.001);
THRESHOLD(medoid_matrix, 20001);
THRESHOLD(swap_streak, 3);
THRESHOLD(center_matrix, 8193);
THRESHOLD(nearest_first, 64);
THRESHOLD(silhouette_pairs, 0.6);
THRESHOLD(iterative_eigensolver, 129);
THRESHOLD(sparse_plane, 257);
THRESHOLD(hashed_grid, 4);
THRESHOLD(packed_moments, 13);
THRESHOLD(hashed_ranks, 8192);
THRESHOLD(row_records, 256 << 10);
THRESHOLD(dense_column, 0.125);
THRESHOLD(sparse_scatter, 0.0625);
THRESHOLD(zero_bin_stored, 64);
THRESHOLD(zero_bin_share, 0.125);
THRESHOLD(dense_histogram, 1);
THRESHOLD(bitmap_histogram, 65);
THRESHOLD(coarse_histogram, 1024);
THRESHOLD(column_bounds, 4);
THRESHOLD(coarse_ties, 0.5);
THRESHOLD(refined_share, 0.5);
THRESHOLD(cut_bounds, 32);
THRESHOLD(any_classes, 5);
THRESHOLD(branch_table, 1);
THRESHOLD(compiled_rows, 256);
THRESHOLD(compiled_nodes, 8);
THRESHOLD(compiled_columns, 4);

#undef THRESHOLD
}  // namespace tuning

}  // namespace bosket
