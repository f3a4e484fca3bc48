#include "tree/cart/small_node.hpp"

#include "tree/cart/random_cuts.hpp"

namespace bosket {
namespace {

// Whether a column's splits are its thresholds, and nothing else.
bool is_plain(const RankedColumn& column) {
  return !column.type.nominal && !column.type.direction && !column.has_missing;
}

}  // namespace

bool SmallNodeScreen::suits(const CartNode& node, const CartOptions& options) {
  return options.criterion == Criterion::variance && node.outputs == 1 && node.terms.width == 2 &&
         options.min_leaf_rows <= 1 && node.min_leaf_weight <= 0 &&
         node.terms.rows < tuning::all_cuts;
}

void SmallNodeScreen::operator()(const RankedTable& table, const CartNode& node,
                                 const CartOptions& options, Random random,
                                 std::vector<RowId>& columns) {
  const auto [samples, rows, per_row, _] = node.terms;
  double *weights = room_for(terms_, 2 * rows), *excesses = weights + rows;
  for (Index at = 0; at < rows; ++at) {
    const Sample* own = samples + at * per_row;
    weights[at] = own[per_row - 1].weight;
    excesses[at] = (own->label == 0 ? own->weight : 0) - weights[at] * node.means[0];
  }

  lanes_.choose(table, columns, node.terms, is_plain);
  const Index count = std::ssize(columns), stride = lanes_.stride();
  kernel::SmallNode small{rows, weights, excesses, node.weight, nullptr, stride};
  double* gains = room_for(gains_, stride);
  if (options.random_cuts) {
    double* shares = room_for(shares_, stride);
    for (Index lane = 0; lane < stride; ++lane)
      shares[lane] = lane < count ? stream_of_column(random, columns[lane]).uniform() : 0;
    small.keys =
        lanes_.gather(node.terms, keys_, [](auto& lane, Rank rank) { return lane.values[rank]; });
    kernels().random_gains(small, shares, gains);
  } else {
    small.keys = lanes_.gather(node.terms, keys_, [](auto&, Rank rank) { return rank; });
    kernels().best_gains(small, gains);
  }

  // A column stays if it is near the best, unless it ties with an earlier one, which then wins.
  const double least = *std::max_element(gains, gains + stride) - node.wide_gap();
  double earlier = -infinity;
  Index kept = 0;
  for (Index lane = 0; lane < count; ++lane) {
    const bool contends = gains[lane] >= least && gains[lane] > earlier + node.slack / 16;
    if (contends) earlier = gains[lane];
    columns[kept] = columns[lane];
    kept += contends || !lanes_[lane].mask;
  }
  columns.resize(kept);
}

}  // namespace bosket
