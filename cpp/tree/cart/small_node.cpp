#include "tree/cart/small_node.hpp"

#include <cstring>

#include "tree/cart/random_cut.hpp"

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

void SmallNodeScreen::operator()(const RankedTable& table, const CartNode& node, RowIds columns,
                                 std::vector<Index>& positions, const CartOptions& options, Random random) {
  const auto [samples, rows, per_row, _] = node.terms;
  double *weights = room_for(terms_, 2 * rows), *excesses = weights + rows;
  for (Index at = 0; at < rows; ++at) {
    const Sample* own = samples + at * per_row;
    weights[at] = own[per_row - 1].weight;
    excesses[at] = (own->label == 0 ? own->weight : 0) - weights[at] * node.means[0];
  }

  const Index count = std::ssize(positions), stride = round_up(count, 8);
  Lane* lanes = room_for(lanes_, count);
  double *shares = room_for(shares_, stride), *gains = room_for(gains_, stride);
  for (Index lane = 0; lane < count; ++lane) {
    const Index column = columns[positions[lane]];
    const Ranks ranks = table.ranks(column, node.terms, unpacked_);
    const Rank mask = is_plain(table[column]) ? UINT32_MAX >> (32 - 8 * ranks.bytes) : 0;
    static constexpr double constant = 0;
    lanes[lane] = {ranks.data, ranks.stride, mask, mask ? table[column].values.data() : &constant};
    if (options.random_cuts) shares[lane] = stream_of_column(random, column).uniform();
  }
  double* keys = room_for(keys_, rows * stride);
  const auto gather = [=, terms = node.terms, weight = node.weight](auto key_of) {
    for (Index at = 0; at < terms.rows; ++at) {
      const Index row = terms.samples[at * terms.per_row].row;
      std::fill_n(keys + (at + 1) * stride - 8, 8, 0.0);
      for (Index lane = 0; lane < count; ++lane) {
        Rank word;
        std::memcpy(&word, lanes[lane].ranks + row * lanes[lane].stride, sizeof word);
        keys[at * stride + lane] = key_of(lanes[lane], word & lanes[lane].mask);
      }
    }
    return kernel::SmallNode{terms.rows, weights, excesses, weight, keys, stride};
  };
  if (options.random_cuts) {
    std::fill(shares + count, shares + stride, 0.0);
    kernels().random_gains(gather([](const Lane& of, Rank rank) { return of.values[rank]; }), shares, gains);
  } else {
    kernels().best_gains(gather([](const Lane&, Rank rank) { return rank; }), gains);
  }

  // A column stays if it is near the best, unless it ties with an earlier one, which then wins.
  const double least = *std::max_element(gains, gains + stride) - node.wide_gap();
  double earlier = -infinity;
  Index kept = 0;
  for (Index lane = 0; lane < count; ++lane) {
    const bool contends = gains[lane] >= least && gains[lane] > earlier + node.slack / 16;
    if (contends) earlier = gains[lane];
    positions[kept] = positions[lane];
    kept += contends || !lanes[lane].mask;
  }
  positions.resize(kept);
}

}  // namespace bosket
