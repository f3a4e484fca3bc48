#include "partition/kmeans/seeding.hpp"

#include "metric/tiles.hpp"
#include "partition/kmeans/sparse_block.hpp"
#include "runtime/sampling.hpp"

namespace bosket {
namespace {

// The state of D^2 sampling: each row's distance to the nearest of the centres chosen so far.
class D2Sampling {
 public:
  explicit D2Sampling(const Observations& data)
      : data_(data),
        metric_(data.metric()),
        block_(std::clamp<Index>(4 * block_for(data.row_cost()), 256, 2048)),
        distances_(parallel_fill(data.size(), infinity)),
        owners_(data.size()),
        nearer_(parallel_fill(data.size(), 1U)),
        sparse_blocks_(data.sparse() ? divide_up(data.size(), block_) : 0) {
    parallel_for(std::ssize(sparse_blocks_), [&](Index at) {
      sparse_blocks_[at].emplace(data, at * block_, std::min(data.size(), (at + 1) * block_));
    });
  }

  Index block() const { return block_; }
  double mass(Index row) const { return data_.weights[row] * distances_[row]; }
  const Buffer<RowId>& centers() const { return centers_; }

  // The first of the candidates that would lower the inertia most.
  Index best_of(RowIds candidates) {
    if (const auto best = data_.sparse() ? clear_winner(candidates) : std::nullopt) return *best;
    const std::vector<CompensatedSum> exact = gains(candidates);
    return std::ranges::max_element(exact, {}, &CompensatedSum::value) - exact.begin();
  }

  // Adds one of the last candidates, or the very first centre. Calls changed(row) for a row of
  // each block that it takes rows from.
  template <class Changed>
  void add(RowIds candidates, Index chosen, Changed changed) {
    const auto owner = static_cast<Label>(centers_.size());
    centers_.push_back(candidates[chosen]);
    parallel_blocks(data_.size(), block_, [&](Index begin, Index end) {
      const auto taken = [&](Index row) { return nearer_[row] >> chosen & 1; };
      const auto take = [&](RowId row, const double* distance) {
        if (*distance >= distances_[row]) return;
        distances_[row] = *distance;
        owners_[row] = owner;
      };
      if (measure(begin, end, taken, candidates.subspan(chosen, 1), take)) changed(begin);
    });
  }

 private:
  // How much each candidate would lower the inertia.
  std::vector<CompensatedSum> gains(RowIds candidates) {
    const std::vector<double> safe = safe_distances(candidates);
    const Index count = std::ssize(candidates);
    const auto part = [&](Index begin, Index end) {
      std::vector<CompensatedSum> gains(count);
      std::fill(&nearer_[begin], &nearer_[begin] + (end - begin), 0);
      const auto exposed = [&](Index row) { return distances_[row] > safe[owners_[row]]; };
      measure(begin, end, exposed, candidates, [&](RowId row, const double* distances) {
        std::uint32_t nearer = 0;
        for (Index at = 0; at < count; ++at) nearer |= (distances[at] < distances_[row]) << at;
        nearer_[row] = nearer;
        for (const int at : Members(nearer)) {
          gains[at] += data_.weights[row] * (distances_[row] - distances[at]);
        }
      });
      return gains;
    };
    return parallel_reduce(data_.size(), block_, part, add_each);
  }

  // On sparse rows the formula is dear, and bounds on the gains mostly leave one candidate.
  std::optional<Index> clear_winner(RowIds candidates) {
    const auto part = [&](Index begin, Index) {
      Eigen::Array2Xd bounds(2, std::ssize(candidates));
      for (Index at = 0; at < bounds.cols(); ++at)
        bounds.col(at) = sparse_blocks_[begin / block_]->gain(candidates[at], &distances_[begin]);
      return bounds;
    };
    const Eigen::Array2Xd bounds = parallel_reduce(data_.size(), block_, part, add_up);
    Index best;
    const double least = bounds.row(0).maxCoeff(&best);
    if ((bounds.row(1) < least).count() < bounds.cols() - 1) return std::nullopt;
    parallel_blocks(data_.size(), block_, [&](Index begin, Index end) {
      const Eigen::ArrayXd lower = sparse_blocks_[begin / block_]->lower_bounds(candidates[best]);
      for (Index row = begin; row < end; ++row)
        nearer_[row] = std::uint32_t{lower[row - begin] < distances_[row]} << best;
    });
    return best;
  }

  // For each centre, the distance up to which its rows are safe from every candidate. Both metrics
  // are squared lengths, so by the triangle inequality that is a quarter of the way.
  std::vector<double> safe_distances(RowIds candidates) const {
    Matrix between(std::ssize(centers_), std::ssize(candidates));
    for_each_tile(
        metric_, centers_, metric_, candidates, {TileOrder::any, 256},
        [&](PairTile& tile) { tile.write(&between(tile.top, tile.left), between.cols()); });
    const double rounding = embedding_error(data_.dimensions());
    const double absolute = data_.spherical() ? rounding : underflow_error;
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
    const Index stride = columns.size() > 1 ? round_up(std::ssize(columns), 8) : 1;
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
  Buffer<std::uint32_t> nearer_;  // by row: the candidates that may be nearer than its centre
  std::vector<std::optional<SparseBlock>> sparse_blocks_;
};

}  // namespace

Buffer<RowId> kmeans_plusplus(const Observations& data, Index clusters, Random random) {
  Stage stage("k-means++", clusters);
  D2Sampling sampling(data);
  WeightedSampler by_weight(data.size(), sampling.block(),
                            [&](Index row) { return data.weights[row]; });
  std::vector<RowId> candidates = {by_weight.draw(random)};
  sampling.add(candidates, 0, [](Index) {});

  WeightedSampler by_distance(data.size(), sampling.block(),
                              [&](Index row) { return sampling.mass(row); });
  candidates.resize(2 + static_cast<std::size_t>(std::log(clusters)));
  while (std::ssize(sampling.centers()) < clusters) {
    for (RowId& candidate : candidates) {
      candidate = by_distance.total() > 0 ? by_distance.draw(random) : by_weight.draw(random);
    }
    sampling.add(candidates, sampling.best_of(candidates),
                 [&](Index row) { by_distance.recount(row); });
    stage.advance();
  }
  return sampling.centers();
}

}  // namespace bosket
