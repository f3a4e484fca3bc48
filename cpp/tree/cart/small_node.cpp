#include "tree/cart/small_node.hpp"

namespace bosket {
namespace {

// Whether a column's splits are its thresholds, and nothing else.
bool is_plain(const RankedColumn& column) {
  return !column.type.nominal && !column.type.direction && !column.has_missing;
}

}  // namespace

bool SmallNodeScreen::suits(const CartNode& node, const CartOptions& options) {
  return options.criterion == Criterion::variance && node.outputs == 1 && node.terms.width == 2 &&
         !options.random_cuts && options.min_leaf_rows <= 1 && node.min_leaf_weight <= 0 &&
         node.terms.rows < tuning::all_cuts;
}

void SmallNodeScreen::operator()(const RankedTable& table, const CartNode& node, RowIds columns,
                                 std::vector<Index>& positions) {
  const auto [samples, rows, per_row, _] = node.terms;
  double *weights = room_for(terms_, 2 * rows), *excesses = weights + rows;
  for (Index at = 0; at < rows; ++at) {
    const Sample* own = samples + at * per_row;
    weights[at] = own[per_row - 1].weight;
    excesses[at] = (own->label == 0 ? own->weight : 0) - weights[at] * node.means[0];
  }

  const Index stride = round_up(std::ssize(positions), 8);
  double* ranks = room_for(ranks_, rows * stride);
  std::fill_n(ranks, rows * stride, 0.0);
  for (Index lane = 0; lane < std::ssize(positions); ++lane) {
    const Index column = columns[positions[lane]];
    if (!is_plain(table[column])) continue;
    table.ranks(column, node.terms, unpacked_).visit([&, terms = node.terms](auto rank_of) {
      for (Index at = 0; at < terms.rows; ++at)
        ranks[at * stride + lane] = rank_of(terms.samples[at * terms.per_row].row);
    });
  }
  double* gains = room_for(gains_, stride);
  kernels().best_gains({rows, weights, excesses, node.weight, ranks, stride}, gains);

  // A column stays if it is near the best, unless it ties with an earlier one, which then wins.
  const double least = *std::max_element(gains, gains + stride) - node.wide_gap();
  double earlier = -infinity;
  Index kept = 0;
  for (Index lane = 0; lane < std::ssize(positions); ++lane) {
    const bool contends = gains[lane] >= least && gains[lane] > earlier + node.slack / 16;
    if (contends) earlier = gains[lane];
    positions[kept] = positions[lane];
    kept += contends || !is_plain(table[columns[positions[lane]]]);
  }
  positions.resize(kept);
}

}  // namespace bosket
