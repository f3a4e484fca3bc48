#include "centers/cluster_sums.hpp"
#include "hierarchy/divisive/divide.hpp"
#include "metric/tiles.hpp"
#include "runtime/sampling.hpp"

namespace bosket {
namespace {

constexpr int starts = 3;
constexpr int most_steps = 100;

// 2-means on the rows of one cluster. Nearly all clusters of a hierarchy are tiny, so this does
// without the bounds and float32 copies of KMeans, which would take longer to set up than to use.
class Bisection {
 public:
  Bisection(const Observations& data, RowIds rows)
      : data_(data), rows_(rows), count_(std::ssize(rows)), distances_(2 * count_) {}

  // The rows' inertia about their own mean.
  double inertia() {
    sides_.assign(count_, 0);
    ClusterSums sums(data_, 1);
    sums.apply(initial_moves(rows_, sides_.data()));
    Matrix center = data_.take(rows_.first(1));
    sums.update(center);
    measure(center);
    return loss();
  }

  // From a k-means++ start. Returns the inertia, or infinity if the rows cannot be parted.
  double run(Random& random) {
    RowId poles[2] = {rows_[random.below(count_)]};
    measure(data_.metric(), RowIds(poles, 1));
    WeightedSampler by_distance(count_, light_block, [&](Index at) { return distances_[at]; });
    if (by_distance.total() == 0) return infinity;
    poles[1] = rows_[by_distance.draw(random)];

    Matrix centers = data_.take(poles);
    measure(data_.metric(), poles);
    ClusterSums sums(data_, 2);
    sides_.assign(count_, noise);
    for (int step = 0; step < most_steps; ++step) {
      Moves moves = choose_sides();
      if (moves[0].empty()) break;
      sums.apply(moves);
      sums.recompute_if_cancelled(rows_, sides_.data());
      sums.update(centers);
      measure(centers);
    }
    return sums.members(0) > 0 && sums.members(1) > 0 ? loss() : infinity;
  }

  const Buffer<Label>& sides() const { return sides_; }

 private:
  void measure(const Matrix& centers) {
    const RowId both[] = {0, 1};
    measure(DenseMetric(rows_of(centers), data_.formula()), RowIds(both, centers.rows()));
  }

  void measure(const Metric& other, RowIds columns) {
    parallel_blocks(count_, block_for(2 * data_.dimensions() + 8), [&](Index begin, Index end) {
      for (Index side = 0; side < std::ssize(columns); ++side) {
        distances_to_one(data_.metric(), rows_.subspan(begin, end - begin), other, columns[side],
                         &distances_[side * count_ + begin]);
      }
    });
  }

  Moves choose_sides() {
    Moves moves(1);
    for (Index at = 0; at < count_; ++at) {
      const Label side = distances_[count_ + at] < distances_[at];
      if (side != sides_[at])
        moves[0].push_back({rows_[at], std::exchange(sides_[at], side), side});
    }
    return moves;
  }

  double loss() const {
    return parallel_sum(count_, light_block,
                        [&](Index at) { return distances_[sides_[at] * count_ + at]; });
  }

  const Observations& data_;
  RowIds rows_;
  Index count_;
  Buffer<double> distances_;  // to the first centre, and then to the second
  Buffer<Label> sides_;
};

Split bisect(const Observations& data, std::span<RowId> rows, Random random) {
  Bisection bisection(data, rows);
  const double height = std::sqrt(2 * bisection.inertia());
  double least = infinity;
  Buffer<Label> sides;
  for (int start = 0; start < (rows.size() > 2 ? starts : 1); ++start) {
    if (const double inertia = bisection.run(random); inertia < least) {
      least = inertia;
      sides = bisection.sides();
    }
  }
  if (least == infinity) return {0, 0};

  Buffer<RowId> parts[2];
  for (std::size_t at = 0; at < rows.size(); ++at) parts[sides[at]].push_back(rows[at]);
  std::ranges::copy(parts[1], std::ranges::copy(parts[0], rows.begin()).out);
  return {height, std::ssize(parts[0])};
}

}  // namespace

Edges bisect_by_kmeans(const DenseMetric& metric, Random random) {
  const Observations data(metric, Weights());
  Stage stage("splitting", metric.size() * std::bit_width<std::size_t>(metric.size()));
  return divide(metric.size(), [&](std::span<RowId> rows) {
    stage.advance(std::ssize(rows));
    return bisect(data, rows, random.stream(rows[0]).stream(rows.size()));
  });
}

}  // namespace bosket
