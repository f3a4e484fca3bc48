#include "partition/seeding.hpp"

#include "base/lottery.hpp"

namespace bosket {
namespace {

// Each row's distance to the nearest of the centres chosen so far.
class Coverage {
 public:
  explicit Coverage(const Observations& data)
      : data_(data),
        metric_(data.metric()),
        block_(std::clamp<Index>(4 * block_for(data.row_cost()), 256, 2048)),
        distances_(data.size(), infinity),
        owners_(data.size()),
        takers_(data.size(), 1) {}

  Index block() const { return block_; }
  double mass(Index row) const { return data_.weights[row] * distances_[row]; }
  const Buffer<RowId>& centers() const { return centers_; }

  // How much each candidate would lower the inertia.
  std::vector<Sum> gains(RowIds candidates) {
    const std::vector<double> safe = safe_distances(candidates);
    const Index count = std::ssize(candidates);
    const auto part = [&](Index begin, Index end) {
      std::vector<Sum> gains(count);
      std::fill(&takers_[begin], &takers_[begin] + (end - begin), 0);
      const auto exposed = [&](Index row) { return distances_[row] > safe[owners_[row]]; };
      measure(begin, end, exposed, candidates, [&](RowId row, const double* distances) {
        std::uint32_t takers = 0;
        for (Index at = 0; at < count; ++at) takers |= (distances[at] < distances_[row]) << at;
        takers_[row] = takers;
        for (const int at : Members(takers)) {
          gains[at] += data_.weights[row] * (distances_[row] - distances[at]);
        }
      });
      return gains;
    };
    return parallel_reduce(data_.size(), block_, std::vector<Sum>(count), part,
                           [](std::vector<Sum>& total, const std::vector<Sum>& gains) {
                             for (std::size_t at = 0; at < total.size(); ++at)
                               total[at] += gains[at];
                           });
  }

  // Adds one of the last candidates, or the very first centre. Calls changed(row) for a row of
  // each block that it takes rows from.
  template <class Changed>
  void add(RowIds candidates, Index chosen, Changed changed) {
    const auto owner = static_cast<Label>(centers_.size());
    centers_.push_back(candidates[chosen]);
    parallel_blocks(data_.size(), block_, [&](Index begin, Index end) {
      const auto taken = [&](Index row) { return takers_[row] >> chosen & 1; };
      const auto take = [&](RowId row, const double* distance) {
        distances_[row] = *distance;
        owners_[row] = owner;
      };
      if (measure(begin, end, taken, candidates.subspan(chosen, 1), take)) changed(begin);
    });
  }

 private:
  // For each centre, the distance up to which its rows are safe from every candidate. Both metrics
  // are squared lengths, so by the triangle inequality that is a quarter of the way.
  std::vector<double> safe_distances(RowIds candidates) const {
    Matrix between(std::ssize(centers_), std::ssize(candidates));
    parallel_blocks(between.rows(), 256, [&](Index begin, Index end) {
      metric_.tile({.rows = RowIds(centers_).subspan(begin, end - begin),
                    .other = metric_,
                    .columns = candidates,
                    .out = &between(begin, 0),
                    .stride = between.cols()});
    });
    const double rounding = 16 * static_cast<double>(data_.dimensions() + 8) * unit_roundoff;
    const double absolute = data_.spherical() ? rounding : 0x1p-1000;
    std::vector<double> safe(between.rows());
    for (Index center = 0; center < between.rows(); ++center) {
      safe[center] = between.row(center).minCoeff() / 4 * (1 - rounding) - absolute;
    }
    return safe;
  }

  // Calls use(row, its distances to the columns) for the wanted rows of a block; false if none is.
  template <class Wanted, class Use>
  bool measure(Index begin, Index end, Wanted wanted, RowIds columns, Use use) const {
    Buffer<RowId> rows(end - begin);
    Buffer<double> limits(end - begin);
    Index count = 0;
    for (Index row = begin; row < end; ++row) {
      rows[count] = static_cast<RowId>(row);
      limits[count] = distances_[row];
      count += wanted(row);
    }
    if (count == 0) return false;
    const Index stride = round_up(std::ssize(columns), 8);
    Buffer<double> distances(count * stride);
    metric_.tile({.rows = RowIds(rows).first(count),
                  .other = metric_,
                  .columns = columns,
                  .out = distances.data(),
                  .stride = stride,
                  .limits = limits.data()});
    for (Index at = 0; at < count; ++at) use(rows[at], &distances[at * stride]);
    return true;
  }

  const Observations& data_;
  const Metric& metric_;
  Index block_;
  Buffer<RowId> centers_;
  Buffer<double> distances_;
  Buffer<Label> owners_;
  Buffer<std::uint32_t> takers_;  // by row: the candidates that are nearer than its centre
};

}  // namespace

Buffer<RowId> kmeans_plusplus(const Observations& data, Index clusters, Random random) {
  Stage stage("k-means++", clusters);
  Coverage coverage(data);
  Lottery by_weight(data.size(), coverage.block(), [&](Index row) { return data.weights[row]; });
  std::vector<RowId> candidates = {by_weight.draw(random)};
  coverage.add(candidates, 0, [](Index) {});

  Lottery by_distance(data.size(), coverage.block(), [&](Index row) { return coverage.mass(row); });
  candidates.resize(2 + static_cast<std::size_t>(std::log(clusters)));
  while (std::ssize(coverage.centers()) < clusters) {
    for (RowId& candidate : candidates) {
      candidate = by_distance.total() > 0 ? by_distance.draw(random) : by_weight.draw(random);
    }
    const std::vector<Sum> gains = coverage.gains(candidates);
    const Index best = std::ranges::max_element(gains, {}, &Sum::value) - gains.begin();
    coverage.add(candidates, best, [&](Index row) { by_distance.recount(row); });
    stage.advance();
  }
  return coverage.centers();
}

Buffer<RowId> random_rows(Index size, Weights weights, Index count, Random random) {
  Buffer<std::uint8_t> drawn(size, false);
  Lottery lottery(size, static_cast<Index>(std::sqrt(size)),
                  [&](Index row) { return drawn[row] ? 0 : weights[row]; });
  Buffer<RowId> rows;
  while (std::ssize(rows) < count && lottery.total() > 0) {
    checkpoint();
    rows.push_back(lottery.draw(random));
    drawn[rows.back()] = true;
    lottery.recount(rows.back());
  }
  for (Index at = 0; std::ssize(rows) < count; ++at) rows.push_back(RowId{rows[at]});
  return rows;
}

}  // namespace bosket
