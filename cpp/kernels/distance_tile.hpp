// Exact distances between two small sets of rows.
//
// Each lane holds one pair and runs through the columns in order, without fusing, so the results
// have the same bits as the scalar formulas of metric/formula.hpp on every instruction set.
#pragma once

#include "base/mask.hpp"

namespace bosket {

enum class Distance {
  euclidean,
  sqeuclidean,
  manhattan,
  chebyshev,
  minkowski,
  cosine,
  hamming,
  jaccard,
  dice,
  canberra,
  braycurtis,
  jensenshannon,
  haversine,
  geographic,
  // For kernels only. The first is nearly twice as fast, with other last bits.
  fused_euclidean,
  dot
};

namespace kernel {

// Points stored by coordinate, with a vector's worth of readable values after the last.
template <class T>
struct Panel {
  const T* data;
  Index stride;

  const T* coordinate(Index dimension) const { return data + dimension * stride; }
};

struct DistanceTile {
  Distance kind;
  Index dimensions;
  const double* rows;  // row-major
  Index row_count;
  Panel<double> columns;
  Index column_count;
  double* out;
  Index out_stride;
  // Squared lengths, for the cosine alone.
  const double* row_squares = nullptr;
  const double* column_squares = nullptr;
};

void distance_tile(const DistanceTile& tile);

// Sparse rows against a panel of a few others, which is dense in the columns that any of them has.
inline constexpr Index sparse_panel_width = 32;
struct SparseTile {
  Distance kind;  // Euclidean, squared or not, Manhattan, Chebyshev or Canberra
  SparseRows table;
  RowIds rows;
  const std::int32_t* column_indices;  // of those columns, ascending, and then INT32_MAX
  const double* panel;                 // [column][sparse_panel_width]
  Index column_count;                  // of the tile
  double* out;
  Index out_stride;
};

void sparse_distance_tile(const SparseTile& tile);

// From one row's dot products with `count` others, and the squared lengths of all.
void cosine_distances(const double* dots, double square, const double* squares, Index count,
                      double* out);

// Each of some rows with its own row of another table, or all with the same if only one is given.
struct RowPairs {
  DenseRows table;
  RowIds rows;
  DenseRows other_table;
  RowIds other_rows;
};

// A row goes in each lane. Not for Bray-Curtis; under the cosine it gives the dot products.
void pair_distances(Distance kind, const RowPairs& pairs, double* out);

// The first of the panel's `count` points with the least squared Euclidean distance to `point`.
Index nearest_in_panel(const double* point, Index dimensions, Panel<double> panel, Index count);

// Jaccard, Dice or Hamming distances from one row to the given rows of a table of `width` bits to a
// row, in whole words.
void binary_row(const Mask* row, const Mask* table, Index width, RowIds columns, Distance kind,
                double* out);

}  // namespace kernel
}  // namespace bosket
