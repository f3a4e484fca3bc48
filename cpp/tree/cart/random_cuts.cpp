#include "tree/cart/random_cuts.hpp"

#include <bit>

namespace bosket {

using kernel::column_batch;

void RandomCuts::draw(const RankedTable& table, RowIds columns, const LabelStatistics& terms,
                      Random of_node) {
  const Index count = std::ssize(columns);
  lanes_.choose(table, columns, terms,
                [](const RankedColumn& own) { return !own.type.nominal && !own.values.empty(); });
  const std::int32_t* ranks = lanes_.gather(terms, ranks_, [](auto&, Rank rank) { return rank; });
  ranges_.missing.fill(infinity);
  for (Index lane = 0; lane < count; ++lane) ranges_.missing[lane] = table[columns[lane]].missing();
  kernels().rank_ranges(ranks, terms.rows, ranges_);

  bool has_missing = false;
  for (Index lane = 0; lane < count; ++lane) {
    const auto low = static_cast<Index>(ranges_.least[lane]);
    const auto high = static_cast<Index>(ranges_.last_known[lane]);
    const double *values = lanes_[lane].values,
                 share = stream_of_column(of_node, columns[lane]).uniform();
    thresholds_[lane] =
        low < high ? kernel::threshold_at(share, values[low], values[high]) : infinity;
    has_missing |= ranges_.greatest[lane] > high;
  }
  find_last_left(ranks, terms.rows, count);
  width_ = terms.width;
  kernels().sum_sides(ranks, terms, last_left_, has_missing ? &ranges_.last_known : nullptr,
                      room_for(sums_, 3 * width_ * column_batch));
}

// The rank that stands for each threshold. A value is a cache miss away, so the columns bisect
// their ranges in step, and wait together. A few rows are sooner looked up one by one.
void RandomCuts::find_last_left(const std::int32_t* ranks, Index rows, Index count) {
  std::array<Index, column_batch> last, spans;
  Index widest = 0;
  for (Index lane = 0; lane < count; ++lane) {
    last[lane] = static_cast<Index>(std::min(ranges_.least[lane], ranges_.last_known[lane]));
    spans[lane] = static_cast<Index>(ranges_.last_known[lane]) - last[lane];
    widest = std::max(widest, spans[lane]);
  }
  const auto try_rank = [&](Index lane, Index rank) {
    const Index is_left = -Index{lanes_[lane].values[rank] <= thresholds_[lane]};
    last[lane] = std::max(last[lane], rank & is_left);
  };
  if (const Index steps = std::bit_width<std::size_t>(widest); rows > 2 * steps) {
    for (Index step = 0; step < steps; ++step) {
      for (Index lane = 0; lane < count; ++lane) {
        const Index half = spans[lane] / 2;
        spans[lane] -= half;
        try_rank(lane, last[lane] + half);
      }
    }
  } else {
    for (Index lane = 0; lane < count; ++lane) {
      const Index top = last[lane] + spans[lane];
      for (Index at = 0; at < rows; ++at)
        try_rank(lane, std::min<Index>(ranks[at * column_batch + lane], top));
    }
  }
  last_left_ = ranges_.least;
  std::copy_n(last.begin(), count, last_left_.begin());
}

Histogram RandomCuts::histogram(Index lane) {
  if (ranges_.least[lane] == ranges_.greatest[lane]) return {};
  const double tops[] = {last_left_[lane], ranges_.last_known[lane], ranges_.greatest[lane]};
  double* sums = room_for(bin_sums_, 3 * width_);
  Index count = 0;
  for (Index side = 0; side < 3; ++side) {
    if (side > 0 && tops[side] == tops[side - 1]) continue;
    for (Index k = 0; k < width_; ++k)
      sums[count * width_ + k] = sums_[(side * width_ + k) * column_batch + lane];
    bin_ranks_[count++] = static_cast<Rank>(tops[side]);
  }
  return {bin_ranks_.data(), sums, count, width_};
}

}  // namespace bosket
