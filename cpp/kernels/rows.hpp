// Streaming passes over whole rows.
#pragma once

#include "base/array.hpp"

namespace bosket::kernel {

// The largest absolute value among values[begin, end); NaN if there is one.
double largest_magnitude(Reals values, Index begin, Index end);

struct Least {
  double value;
  Index index;
  Index end;  // from here on, none is as low
};

// The first of the least values[i] + penalties[i]. Neither array holds NaN.
Least least_sum(const double* values, const double* penalties, Index count);

// Copies the given rows to `out` as float64.
void gather_rows(const DenseRows& table, RowIds rows, double* out);

// The same by coordinate, `stride` apart. The last row fills the last vector.
void gather_panel(const DenseRows& table, RowIds rows, double* out, Index stride);

// Float32 copies are clipped to this, so that no sum of squares overflows. Clipping can only
// shorten a distance: lower bounds stay true, and upper bounds are void for a row this long.
inline constexpr float float32_limit = 0x1p40f;

// out = float32((rows - origin) * scale), with the squared length of each row of `out`.
void to_float32(const double* rows, Index count, Index dimensions, const double* origin,
                double scale, float* out, float* squared_lengths);

// One term of a grouped sum: `factor` times a row goes to `group`.
struct RowTerm {
  RowId row;
  Label group;
  double factor;
};

// Adds the terms to the two halves of a compensated sum for each group and column, row-major.
void accumulate_rows(const DenseRows& table, std::span<const RowTerm> terms, double* high,
                     double* low);

}  // namespace bosket::kernel
