#include "partition/medoids/bfloat16_matrix.hpp"

#include "kernels/table.hpp"
#include "metric/tiles.hpp"

namespace bosket {
namespace {

using kernel::panel_width, kernel::panel_words;

constexpr Index tile_height = 4 * panel_width;

double typical_scale(const Metric& metric, RowIds rows) {
  std::vector<double> sample;
  for (Index at = 0; at < std::ssize(rows); at += divide_up(std::ssize(rows), 31)) {
    const double distance = metric.distance(rows[at], metric, rows[at / 2]);
    if (std::isnormal(distance)) sample.push_back(distance);
  }
  if (sample.empty()) return 1;
  std::ranges::sort(sample);
  return std::ldexp(1.0, -std::ilogb(sample[sample.size() / 2]));
}

}  // namespace

Bfloat16Matrix::Bfloat16Matrix(const Metric& metric, RowIds rows, double budget)
    : metric_(metric),
      rows_(rows),
      scale_(typical_scale(metric, rows)),
      panel_size_(panels() * panel_width * panel_words),
      kept_(static_cast<Index>(std::min<double>(budget / 4 / panel_size_, panels()))),
      words_(std::min(kept_ + 1, panels()) * panel_size_) {
  fill(0, kept_, words_.data());
}

// Among these panels each pair is computed once: tiles above the diagonal are mirror images.
void Bfloat16Matrix::fill(Index first, Index count, std::uint32_t* out) const {
  const Index offset = first * panel_width;
  const RowIds columns =
      rows_.subspan(offset, std::min(count * panel_width, std::ssize(rows_) - offset));
  const auto words_at = [&](Index row, Index column) {
    return out + column / panel_width * panel_size_ + row * panel_words;
  };
  const bool symmetric = first == 0;
  for_each_tile(metric_, rows_, metric_, columns, {TileOrder::any, tile_height, panel_width},
                [&](PairTile& tile) {
                  if (symmetric && tile.top + tile.height <= tile.left) return;
                  double* distances = room_for(tile.scratch, tile_height * panel_width);
                  if (tile.width < panel_width)
                    std::fill_n(distances, tile_height * panel_width, 0.0);
                  tile.write(distances, panel_width);
                  kernels().to_bfloat16(distances, tile.height, scale_,
                                        words_at(tile.top, tile.left));
                  const Index last = std::min(tile.top + tile.height, std::ssize(columns));
                  for (Index row = tile.top; symmetric && tile.left < tile.top && row < last;
                       row += panel_width) {
                    kernels().mirror_square(words_at(row, tile.left), words_at(tile.left, row));
                  }
                });
}

const std::uint32_t* Bfloat16Matrix::panel(Index number) {
  std::uint32_t* words = &words_[std::min(number, kept_) * panel_size_];
  if (number >= kept_ && std::exchange(passing_, number) != number) fill(number, 1, words);
  return words;
}

}  // namespace bosket
