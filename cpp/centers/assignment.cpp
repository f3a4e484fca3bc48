#include "centers/assignment.hpp"

namespace bosket {

Assignment::Assignment(const Observations& data, const Matrix& start)
    : data_(data),
      rows_(row_range(0, data.size())),
      labels_(parallel_fill(data.size(), noise)),
      block_(data.dense() ? Float32Rows::block_size(data.dimensions()) : light_block),
      moves_(divide_up(data.size(), block_)) {
  if (!data.dense()) return;
  frame_ = Float32Frame(embedded_sample(data.metric(), 31));
  layout_ = SlotLayout::grouped(start);
  if (layout_.groups > 1 && Projection::repays(data.size(), start))
    projection_ = std::make_unique<Projection>(data.metric(), frame_);
  float32_rows_.emplace(data.size(), data.dimensions(), layout_, projection_.get());
}

const Moves& Assignment::update(const Matrix& centers) {
  centers_ = centers;
  if (data_.dense()) {
    update_dense(/*first=*/!prepared_);
  } else {
    update_sparse();
  }
  return moves_;
}

void Assignment::relabel(std::vector<Move>& moves, RowId row, Label label) {
  if (labels_[row] != label) moves.push_back({row, std::exchange(labels_[row], label), label});
}

void Assignment::update_dense(bool first) {
  auto centers =
      std::make_unique<DenseCenters>(*data_.dense(), centers_, frame_, layout_, projection_.get());
  if (!first) centers->measure_drift(static_cast<const DenseCenters&>(*prepared_));
  parallel_blocks(data_.size(), block_, [&](Index begin, Index end) {
    // Neighbouring lists share a cache line, so this one is filled out of place.
    std::vector<Move> moves = std::move(moves_[begin / block_]);
    moves.clear();
    const kernel::BoundedRows block = float32_rows_->block(begin, end - begin);
    const auto row_at = [&](Index position) { return static_cast<RowId>(begin + position); };
    if (first) {
      float32_rows_->fill(begin, *data_.dense(), frame_, rows().subspan(begin, block.count));
      centers->reassign(block, row_at, [](Index, Label) {});
      moves.reserve(block.count);
      for (Index position = 0; position < block.count; ++position) {
        relabel(moves, row_at(position), layout_.center_at[block.slots[position]]);
      }
    } else {
      centers->reassign(block, row_at, [&](Index position, Label label) {
        relabel(moves, row_at(position), label);
      });
    }
    moves_[begin / block_] = std::move(moves);
  });
  prepared_ = std::move(centers);
}

void Assignment::update_sparse() {
  prepared_.reset();
  prepared_ = Centers::prepare(data_, centers_);
  const Buffer<Label> nearest = prepared_->nearest(rows_);
  parallel_blocks(data_.size(), block_, [&](Index begin, Index end) {
    std::vector<Move>& moves = moves_[begin / block_];
    moves.clear();
    for (auto row = static_cast<RowId>(begin); row < end; ++row) relabel(moves, row, nearest[row]);
  });
}

void Assignment::overrule(RowId row, Label label) {
  labels_[row] = label;
  if (!float32_rows_) return;
  const Index first = row / block_ * block_, position = row - first;
  const kernel::BoundedRows block =
      float32_rows_->block(first, std::min(block_, data_.size() - first));
  block.slots[position] = layout_.slot_of[label];
  if (!layout_.few) block.upper[position] = static_cast<float>(infinity);
}

}  // namespace bosket
