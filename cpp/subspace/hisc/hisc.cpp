#include "subspace/hisc/hisc.hpp"

#include "kernels/table.hpp"
#include "metric/dense.hpp"
#include "neighbors/nearest.hpp"
#include "subspace/column_table.hpp"

namespace bosket {
namespace {

using kernel::SubspaceDistance;

// The rows that are not yet in the order, packed at the front of arrays that are stored by column.
class Waiting {
 public:
  Waiting(const DenseRows& table, const bool* preferences, double max_gap)
      : table_(table),
        columns_(table),
        max_gap_(max_gap),
        rows_(row_range(0, table.rows)),
        point_(table.columns),
        point_preferences_(divide_up(table.columns, mask_width)),
        preferences_(point_preferences_.size() * columns_.stride(), 0),
        dimensions_(columns_.stride(), infinity),
        squares_(columns_.stride(), infinity) {
    parallel_each(table.rows, [&](Index row) {
      for (Index column = 0; column < table.columns; ++column) {
        word(row, column / mask_width) |= Mask{preferences[row * table.columns + column]}
                                          << column % mask_width;
      }
    });
  }

  RowId row(Index place) const { return rows_[place]; }
  SubspaceDistance distance(Index place) const { return {dimensions_[place], squares_[place]}; }

  // Removes a row, offers the others their distance from it, and returns the place of the nearest.
  Index take(Index place) {
    const Index last = std::ssize(rows_) - 1;
    kernels().gather_rows(table_, {&rows_[place], 1}, point_.data());
    for (Index at = 0; at < std::ssize(point_preferences_); ++at) {
      point_preferences_[at] = std::exchange(word(place, at), word(last, at));
    }
    columns_.copy_row(last, place);
    rows_[place] = rows_[last];
    dimensions_[place] = dimensions_[last];
    squares_[place] = squares_[last];
    rows_.pop_back();

    const kernel::SubspaceUpdate offer{point_,   point_preferences_.data(), preferences_.data(),
                                       max_gap_, dimensions_.data(),        squares_.data()};
    const Index block = round_up(block_for(4 * table_.columns), kernel::column_padding);
    least_.resize(divide_up(last, block));
    parallel_blocks(last, block, [&](Index begin, Index end) {
      least_[begin / block] =
          kernels().update_subspace_distances(columns_.block(begin, end), offer);
    });
    return last > 0 ? nearest(block) : 0;
  }

 private:
  Mask& word(Index place, Index number) { return preferences_[number * columns_.stride() + place]; }

  Index nearest(Index block) const {
    const SubspaceDistance least = std::ranges::min(least_);
    Index best = -1;
    for (Index begin = 0; begin < std::ssize(rows_); begin += block) {
      if (least_[begin / block] != least) continue;
      for (Index place = begin; place < std::min(begin + block, std::ssize(rows_)); ++place) {
        if (squares_[place] != least.square || dimensions_[place] != least.dimension) continue;
        if (best < 0 || rows_[place] < rows_[best]) best = place;
      }
    }
    return best;
  }

  const DenseRows& table_;
  ColumnTable columns_;
  double max_gap_;
  Buffer<RowId> rows_;
  std::vector<double> point_;
  std::vector<Mask> point_preferences_;
  std::vector<Mask> preferences_;
  std::vector<double> dimensions_;
  std::vector<double> squares_;
  std::vector<SubspaceDistance> least_;  // by block
};

}  // namespace

Buffer<double> neighborhood_variances(const DenseRows& table, Index k) {
  const std::unique_ptr<Metric> metric = dense_metric(table, {Distance::euclidean});
  const NearestNeighbors search(*metric);
  Buffer<double> variances(table.rows * table.columns);
  search.for_each(search.index(), k, [&](RowId position, std::span<const Neighbor> neighbors) {
    const Index row = search.index().tree().order()[position];
    const std::span own(&variances[row * table.columns], table.columns);
    std::ranges::fill(own, 0.0);
    table.values.visit([&](const auto* values) {
      for (const Neighbor& neighbor : neighbors) {
        for (Index column = 0; column < table.columns; ++column) {
          const double gap = double{values[neighbor.row * table.columns + column]} -
                             values[row * table.columns + column];
          own[column] += gap * gap;
        }
      }
    });
    for (double& variance : own) variance /= k;
  });
  return variances;
}

HiscOrder hisc_order(const DenseRows& table, const bool* preferences, double max_gap) {
  HiscOrder order{Buffer<Index>(table.rows), Buffer<double>(table.rows),
                  Buffer<double>(table.rows)};
  Waiting waiting(table, preferences, max_gap);
  Stage stage("ordering", table.rows * (table.rows + 1) / 2);
  for (Index step = 0, place = 0; step < table.rows; ++step) {
    const RowId row = order.ordering[step] = waiting.row(place);
    order.dimensions[row] = waiting.distance(place).dimension;
    order.distances[row] = std::sqrt(waiting.distance(place).square);
    place = waiting.take(place);
    stage.advance(table.rows - step);
  }
  return order;
}

}  // namespace bosket
