// Distances in some of the columns, and sets of rows. Nothing is fused, and columns are summed in
// order, so the results are those of the scalar formulas.
#pragma once

#include "base/mask.hpp"
#include "base/sum.hpp"

namespace bosket::kernel {

// The kernels work on whole vectors: arrays by row have room for a multiple of this many.
inline constexpr Index column_padding = 8;

// Consecutive rows of a table that is stored by column.
struct ColumnBlock {
  Reals values;
  Index stride;
  Index begin;
  Index count;
};

using Dims = std::span<const std::int32_t>;

// For each row, the sum over `dims` of |x - point|, or of its square. `point` has all columns.
void sum_gaps(const ColumnBlock& block, Dims dims, const double* point, bool squared, double* out);

// Where a row's sum / count is below `least`, it replaces that, and `label` becomes its `nearest`.
void keep_nearer(const double* sums, double count, double label, Index rows, double* least,
                 double* nearest);

// The rows whose key lies in [low, high]. Keys in the padding are NaN.
struct Choice {
  const double* keys;
  double low;
  double high;
};

// Adds x - point, or its magnitude, of the chosen rows to sums[dim]. Returns their number.
Index sum_chosen(const ColumnBlock& block, Dims dims, const double* point, bool absolute,
                 const Choice& choice, CompensatedSum* sums);

// HiSC's distance: the dimension of the flat through two rows, then the squared distance within it.
struct SubspaceDistance {
  double dimension;
  double square;

  auto operator<=>(const SubspaceDistance&) const = default;
};

// A row that joins HiSC's order, and the rows that wait. Word w of the preferences, for columns
// 64 w and up, starts at `preferences[w * block.stride]`. Arrays by row start with the table.
struct SubspaceUpdate {
  std::span<const double> point;
  const Mask* point_preferences;
  const Mask* preferences;
  double max_gap;
  double* dimensions;
  double* squares;
};

// Lowers each row's distance to that from the point, and returns the least of the block.
SubspaceDistance update_subspace_distances(const ColumnBlock& block, const SubspaceUpdate& offer);

// The size of the intersection of two sets.
Index count_common(const Mask* a, const Mask* b, Index words);

}  // namespace bosket::kernel
