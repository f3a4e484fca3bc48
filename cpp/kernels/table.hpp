// The hot loops. This folder is compiled once for each instruction set, and the rest of the core
// reaches it only through kernels(). A call should do a tile's or a leaf's worth of work.
#pragma once

#include "kernels/cuts.hpp"
#include "kernels/dense.hpp"
#include "kernels/distance_tile.hpp"
#include "kernels/gathered.hpp"
#include "kernels/gaussian.hpp"
#include "kernels/histogram.hpp"
#include "kernels/laplacian.hpp"
#include "kernels/leaf_scan.hpp"
#include "kernels/nearest_center.hpp"
#include "kernels/product.hpp"
#include "kernels/rows.hpp"
#include "kernels/som.hpp"
#include "kernels/sparse_product.hpp"
#include "kernels/sparse_sweep.hpp"
#include "kernels/split.hpp"
#include "kernels/subspace.hpp"
#include "kernels/swap_filter.hpp"

namespace bosket {

#define BOSKET_KERNEL(name) decltype(&kernel::name) name = &kernel::name

struct Kernels {
  BOSKET_KERNEL(largest_magnitude);
  BOSKET_KERNEL(least_sum);
  BOSKET_KERNEL(gather_rows);
  BOSKET_KERNEL(gather_panel);
  BOSKET_KERNEL(to_float32);
  BOSKET_KERNEL(accumulate_rows);

  BOSKET_KERNEL(distance_tile);
  BOSKET_KERNEL(sparse_distance_tile);
  BOSKET_KERNEL(sweep_blocks);
  BOSKET_KERNEL(cosine_distances);
  BOSKET_KERNEL(pair_distances);
  BOSKET_KERNEL(binary_row);
  BOSKET_KERNEL(gathered_squares);

  BOSKET_KERNEL(bound_points);
  BOSKET_KERNEL(split_points);

  BOSKET_KERNEL(fill_histogram);
  BOSKET_KERNEL(drop_empty_bins);
  BOSKET_KERNEL(sparse_histogram);
  BOSKET_KERNEL(coarse_histogram);
  BOSKET_KERNEL(best_gains);
  BOSKET_KERNEL(random_gains);
  BOSKET_KERNEL(rank_ranges);
  BOSKET_KERNEL(sum_sides);

  BOSKET_KERNEL(near_box);
  BOSKET_KERNEL(kth_in_leaf);
  BOSKET_KERNEL(scan_leaf);
  BOSKET_KERNEL(scan_float32);
  BOSKET_KERNEL(insert_nearest);

  BOSKET_KERNEL(reassign_block);
  BOSKET_KERNEL(least_keys);
  BOSKET_KERNEL(nearest_in_panel);

  BOSKET_KERNEL(multiply);
  BOSKET_KERNEL(cholesky);
  BOSKET_KERNEL(solve_lower);
  BOSKET_KERNEL(add_product);
  BOSKET_KERNEL(sparse_products);
  BOSKET_KERNEL(reflect_strip);
  BOSKET_KERNEL(rotate_strip);

  BOSKET_KERNEL(fill_panel);
  BOSKET_KERNEL(log_densities);
  BOSKET_KERNEL(softmax);
  BOSKET_KERNEL(add_moments);

  BOSKET_KERNEL(to_bfloat16);
  BOSKET_KERNEL(mirror_square);
  BOSKET_KERNEL(filter_swaps);

  BOSKET_KERNEL(pull_points);

  BOSKET_KERNEL(apply_laplacian);
  BOSKET_KERNEL(gaussian_affinities);

  BOSKET_KERNEL(sum_gaps);
  BOSKET_KERNEL(keep_nearer);
  BOSKET_KERNEL(sum_chosen);
  BOSKET_KERNEL(update_subspace_distances);
  BOSKET_KERNEL(count_common);
};

#undef BOSKET_KERNEL

// Set once, by load_kernels, when the package is imported.
inline const Kernels* loaded_kernels = nullptr;

inline const Kernels& kernels() { return *loaded_kernels; }

}  // namespace bosket
