#include "metric/binary.hpp"

#include "kernels/table.hpp"

namespace bosket {

BinaryMetric::BinaryMetric(DenseRows table, bool dice)
    : dice_(dice),
      rows_(table.rows),
      words_(divide_up(table.columns, mask_width)),
      bits_(rows_ * words_, 0) {
  parallel_each(rows_, block_for(table.columns), [&](Index row) {
    for (Index column = 0; column < table.columns; ++column) {
      const Mask present = table(row, column) != 0;
      bits_[row * words_ + column / mask_width] |= present << column % mask_width;
    }
  });
}

double BinaryMetric::distance(RowId row, const Metric& other, RowId column) const {
  double result;
  tile({.rows = {&row, 1}, .other = other, .columns = {&column, 1}, .out = &result, .stride = 1});
  return result;
}

void BinaryMetric::tile(const Tile& tile) const {
  const Mask* others = static_cast<const BinaryMetric&>(tile.other).bits_.data();
  double* out = tile.out;
  for (const RowId row : tile.rows) {
    kernels().binary_row(&bits_[row * words_], others, words_, tile.columns, dice_, out);
    out += tile.stride;
  }
}

}  // namespace bosket
