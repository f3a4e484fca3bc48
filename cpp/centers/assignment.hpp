#pragma once

#include <optional>

#include "centers/cluster_sums.hpp"
#include "centers/dense_centers.hpp"

namespace bosket {

// Each row's nearest centre, followed while the centres move. Dense rows keep bounds from one call
// to the next, and most are then passed over.
class Assignment {
 public:
  // `start` only decides which centres are grouped together.
  Assignment(const Observations& data, const Matrix& start);

  // Relabels the rows, and returns those whose label changed. The first call moves all of them.
  const Moves& update(const Matrix& centers);

  // Overrules a label until the next update.
  void overrule(RowId row, Label label);

  RowIds rows() const { return rows_; }
  const Buffer<Label>& labels() const { return labels_; }
  Buffer<Label> take_labels() && { return std::move(labels_); }

  // The centres of the last update.
  const Centers& centers() const { return *prepared_; }

 private:
  void update_dense(bool first);
  void update_sparse();
  void relabel(std::vector<Move>& moves, RowId row, Label label);

  const Observations& data_;
  Buffer<RowId> rows_;
  Buffer<Label> labels_;
  Index block_;
  Moves moves_;
  Matrix centers_;
  std::unique_ptr<Centers> prepared_;

  Float32Frame frame_;
  SlotLayout layout_;
  std::unique_ptr<Projection> projection_;
  std::optional<Float32Rows> float32_rows_;
};

}  // namespace bosket
