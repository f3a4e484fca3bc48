#include "metric/binary.hpp"

#include "kernels/table.hpp"

namespace bosket {

BinaryMetric::BinaryMetric(DenseRows table, Distance kind)
    : values_(table, {kind}),
      rows_(table.rows),
      words_(divide_up(table.columns, mask_width)),
      bits_(rows_ * words_, 0) {
  parallel_each(rows_, block_for(table.columns), [&](Index row) {
    bool has_levels = false;
    for (Index column = 0; column < table.columns; ++column) {
      const Mask present = table(row, column) != 0;
      bits_[row * words_ + column / mask_width] |= present << column % mask_width;
      has_levels |= table(row, column) != present;
    }
    if (has_levels && !has_levels_) has_levels_ = true;
  });
}

bool BinaryMetric::needs_values(const BinaryMetric& other) const {
  return values_.formula().kind == Distance::hamming && (has_levels_ || other.has_levels_);
}

double BinaryMetric::distance(RowId row, const Metric& other, RowId column) const {
  if (const auto& theirs = static_cast<const BinaryMetric&>(other); needs_values(theirs))
    return values_.distance(row, theirs.values_, column);
  double result;
  tile({.rows = {&row, 1}, .other = other, .columns = {&column, 1}, .out = &result, .stride = 1});
  return result;
}

void BinaryMetric::tile(const Tile& tile) const {
  const auto& other = static_cast<const BinaryMetric&>(tile.other);
  if (needs_values(other))
    return values_.tile({tile.rows, other.values_, tile.columns, tile.out, tile.stride});
  double* out = tile.out;
  for (const RowId row : tile.rows) {
    kernels().binary_row(&bits_[row * words_], other.bits_.data(), values_.table().columns,
                         tile.columns, values_.formula().kind, out);
    out += tile.stride;
  }
}

}  // namespace bosket
