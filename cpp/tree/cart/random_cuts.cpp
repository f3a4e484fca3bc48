#include "tree/cart/random_cuts.hpp"

#include <bit>

namespace bosket {

using kernel::column_batch;

namespace {

// A value is a cache miss away. So many are sooner fetched side by side than one bisection ends.
constexpr Index few_rows = 24;

// Finds in each range the last value that is at most the lane's limit, or else the first value. The
// lanes bisect in step, and so wait for memory together.
std::array<Index, column_batch> last_at_most(const kernel::ByColumn& limits,
                                             std::span<std::span<const double>> ranges) {
  std::array<Index, column_batch> found = {};
  std::size_t longest = 0;
  for (const auto& range : ranges) longest = std::max(longest, range.size());
  for (std::size_t step = std::bit_ceil(longest) / 2; step > 0; step /= 2) {
    for (std::size_t lane = 0; lane < ranges.size(); ++lane) {
      const Index next = std::min(found[lane] + step, ranges[lane].size() - 1);
      found[lane] += (next - found[lane]) & -Index{ranges[lane][next] <= limits[lane]};
    }
  }
  return found;
}

}  // namespace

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
  terms.rows <= few_rows ? look_up_rows(ranks, terms.rows, count) : bisect(table, columns);
  width_ = terms.width;
  kernels().sum_sides(ranks, terms, last_left_, has_missing ? &ranges_.last_known : nullptr,
                      room_for(sums_, 3 * width_ * column_batch));
}

void RandomCuts::look_up_rows(const std::int32_t* ranks, Index rows, Index count) {
  for (Index lane = 0; lane < count; ++lane) {
    const auto last_known = static_cast<std::int32_t>(ranges_.last_known[lane]);
    std::int32_t last = 0;
    for (Index at = 0; at < rows; ++at) {
      const std::int32_t rank = std::min(ranks[at * column_batch + lane], last_known);
      last = std::max(last, rank & -std::int32_t{lanes_[lane].values[rank] <= thresholds_[lane]});
    }
    last_left_[lane] = last;
  }
}

// First among the fences, and then between two of them.
void RandomCuts::bisect(const RankedTable& table, RowIds columns) {
  static constexpr double nothing[] = {0};
  constexpr std::size_t gap = RankedColumn::fence_gap;
  std::array<std::span<const double>, column_batch> storage;
  const std::span ranges = std::span(storage).first(columns.size());
  const auto search = [&](auto range_of) {
    for (std::size_t lane = 0; lane < ranges.size(); ++lane) {
      ranges[lane] = range_of(lane, table[columns[lane]]);
      if (ranges[lane].empty()) ranges[lane] = nothing;
    }
    return last_at_most(thresholds_, ranges);
  };
  const auto fences = search([](Index, const RankedColumn& own) { return std::span(own.fences); });
  const auto beyond = search([&](Index lane, const RankedColumn& own) {
    const auto rest = std::span(own.values).subspan(fences[lane] * gap);
    return rest.first(std::min(rest.size(), gap));
  });
  for (Index lane = 0; lane < std::ssize(columns); ++lane)
    last_left_[lane] =
        std::min<double>(fences[lane] * gap + beyond[lane], ranges_.last_known[lane]);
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
