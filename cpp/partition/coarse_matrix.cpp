#include "partition/coarse_matrix.hpp"

#include "base/parallel.hpp"
#include "kernels/table.hpp"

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

CoarseMatrix::CoarseMatrix(const Metric& metric, RowIds rows, double budget)
    : metric_(metric),
      rows_(rows),
      scale_(typical_scale(metric, rows)),
      panel_size_(panels() * panel_width * panel_words),
      kept_(static_cast<Index>(std::min<double>(budget / 4 / panel_size_, panels()))),
      words_(std::min(kept_ + 1, panels()) * panel_size_) {
  fill_kept();
}

void CoarseMatrix::fill(Index number, Index begin, Index end, std::uint32_t* panel) const {
  const RowIds rest = rows_.subspan(number * panel_width);
  Buffer<double> distances(tile_height * panel_width);
  if (std::ssize(rest) < panel_width) std::ranges::fill(distances, 0.0);
  for (Index top = begin; top < end; top += tile_height) {
    checkpoint();
    const Index height = std::min(tile_height, end - top);
    metric_.tile({.rows = rows_.subspan(top, height),
                  .other = metric_,
                  .columns = rest.first(std::min(panel_width, std::ssize(rest))),
                  .out = distances.data(),
                  .stride = panel_width});
    kernels().coarsen_rows(distances.data(), height, scale_, panel + top * panel_words);
  }
}

// Each pair is computed once.
void CoarseMatrix::fill_kept() {
  const auto square = [&](Index number, Index other) {
    return &words_[number * panel_size_ + other * panel_width * panel_words];
  };
  Stage stage("distances", kept_);
  parallel_for(kept_, [&](Index number) {
    fill(number, number * panel_width, std::ssize(rows_), square(number, 0));
    for (Index other = number + 1; other < kept_; ++other) {
      kernels().mirror_square(square(number, other), square(other, number));
    }
    stage.advance();
  });
}

const std::uint32_t* CoarseMatrix::panel(Index number) {
  std::uint32_t* words = &words_[std::min(number, kept_) * panel_size_];
  if (number >= kept_ && std::exchange(passing_, number) != number) {
    parallel_blocks(std::ssize(rows_), 4 * tile_height,
                    [&](Index begin, Index end) { fill(number, begin, end, words); });
  }
  return words;
}

}  // namespace bosket
