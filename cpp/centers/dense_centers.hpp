#pragma once

#include "centers/centers.hpp"
#include "centers/projection.hpp"
#include "centers/slot_layout.hpp"
#include "kernels/nearest_center.hpp"
#include "metric/float32_frame.hpp"

namespace bosket {

// The floats of some rows and their bounds, in the blocks that the assignment kernel takes.
class Float32Rows {
 public:
  Float32Rows(Index count, Index dimensions, const SlotLayout& layout,
              const Projection* projection = nullptr);

  static Index block_size(Index dimensions);

  // Fills the block that starts at `first` with rows of which nothing is known yet.
  void fill(Index first, const Embedding& embedding, const Float32Frame& frame, RowIds rows);

  kernel::BoundedRows block(Index first, Index count);

 private:
  Index dimensions_;
  Index groups_;  // 0 without bounds
  Buffer<float> floats_;
  Buffer<float> squares_;
  Buffer<std::int32_t> slots_;
  Buffer<float> upper_;
  Buffer<float> lower_;
  const Projection* projection_;
  Buffer<float> projected_, projected_squares_;
};

class DenseCenters final : public Centers {
 public:
  DenseCenters(const DenseMetric& rows, const Matrix& centers, Float32Frame frame,
               SlotLayout layout, const Projection* projection = nullptr);

  // Notes how far the centres are from those for which the rows' bounds hold.
  void measure_drift(const DenseCenters& before);

  // Brings a block's slots and bounds up to date. `row_at` gives the row at a position in the
  // block; the positions whose centre may have changed go to `report`, with their label.
  template <class RowAt, class Report>
  void reassign(const kernel::BoundedRows& block, RowAt row_at, Report report) const {
    kernel::Reassigned changes;
    filter(block, changes);
    for (const std::int32_t position : std::span(changes.moved, changes.moved_count)) {
      report(position, layout_.center_at[block.slots[position]]);
    }
    for (const std::int32_t position : std::span(changes.undecided, changes.undecided_count)) {
      report(position, refine(block, position, row_at(position)));
    }
  }

  Buffer<Label> nearest(RowIds rows) const override;
  double exact_distance(RowId row, Label center) const override;
  void distances(RowIds rows, const Label* labels, double* out) const override;
  void all_distances(double* out) const override;

 private:
  void filter(const kernel::BoundedRows& block, kernel::Reassigned& changes) const;
  Label refine(const kernel::BoundedRows& block, Index position, RowId row) const;

  const DenseMetric& rows_;
  DenseMetric centers_;
  Matrix embedded_;  // by slot
  Float32Frame frame_;
  SlotLayout layout_;
  Buffer<float> panels_;
  Buffer<float> squares_;
  Buffer<float> drifts_;
  Buffer<float> group_drifts_;
  const Projection* projection_;
  Buffer<float> projected_panels_, projected_squares_;
};

}  // namespace bosket
