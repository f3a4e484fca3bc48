// The E and M steps of a Gaussian mixture on one block of rows, with a row in each lane.
#pragma once

#include "kernels/product.hpp"

namespace bosket::kernel {

// The most rows in a block. An array with a value for each row has room for `gaussian_stride`, and
// kernels work on whole runs of `gaussian_run` rows.
inline constexpr Index gaussian_block = 256;
inline constexpr Index gaussian_run = 32;
inline constexpr Index gaussian_stride = gaussian_block + 8;

struct GaussianBlock {
  DenseRows table;
  Index first;
  Index count;
  double* panel;  // the rows by coordinate; the last one fills its run
};

void fill_panel(const GaussianBlock& block);

// log density = log_scale - |whitening (x - mean)|^2 / 2.
struct Gaussian {
  const double* mean;
  const double* whitening;  // a lower triangular matrix, row-major, or only its diagonal
  bool diagonal;
  double log_scale;
};

void log_densities(const GaussianBlock& block, const Gaussian& gaussian, double* out);

// Turns `responsibilities`, [component][row], from logarithms into parts of each row's weight, and
// writes the logarithm of their sum. That is not finite for a row whose densities all vanish.
void softmax(Index components, Index count, const double* weights, double* responsibilities,
             double* log_totals);

inline constexpr int most_unpacked = 12;

// Sums over weighted rows of 1, of x - origin, and of its products with itself. `second` has rows
// of a whole number of column runs: one of squares if `diagonal`, else a lower triangle.
struct MomentSums {
  const double* origin;
  bool diagonal;
  double* mass;
  double* first;
  double* second;
};

// Without `scratch`, which needs at most `most_unpacked` columns, the sums stay in registers.
// `responsibilities` is zero beyond the block's rows. `scratch` holds a row of `second` for each of
// them. A row may be left out whose share is under 2^-64 of the block's largest, so that all of
// them together weigh less than the rounding of `mass`.
void add_moments(const GaussianBlock& block, const double* responsibilities, const MomentSums& sums,
                 double* scratch);

}  // namespace bosket::kernel
