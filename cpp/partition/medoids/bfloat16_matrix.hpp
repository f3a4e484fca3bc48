#pragma once

#include "kernels/swap_filter.hpp"
#include "metric/metric.hpp"

namespace bosket {

// Lower bounds, good to one part in 128, on the distances among some rows of a metric. They are
// bfloat16, and come in the panels of kernels/swap_filter.hpp. As many panels are kept as `budget`
// bytes hold; the others are computed when they are asked for.
class Bfloat16Matrix {
 public:
  Bfloat16Matrix(const Metric& metric, RowIds rows, double budget);

  Index panels() const { return divide_up(std::ssize(rows_), kernel::panel_width); }

  // The bounds are on distance * scale(), a power of two that brings a typical distance near 1.
  double scale() const { return scale_; }

  // Valid until another panel is asked for.
  const std::uint32_t* panel(Index number);

 private:
  // Computes the panels from `first` on into `out`.
  void fill(Index first, Index count, std::uint32_t* out) const;

  const Metric& metric_;
  RowIds rows_;
  double scale_;
  Index panel_size_;
  Index kept_;
  Buffer<std::uint32_t> words_;  // the kept panels, and one more
  Index passing_ = -1;           // which that one is
};

}  // namespace bosket
