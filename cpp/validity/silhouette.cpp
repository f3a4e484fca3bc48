// A row's silhouette needs the sum of its distances to its own cluster, and to the nearest other.
#include "neighbors/index.hpp"
#include "validity/indices.hpp"
#include "validity/mean_directions.hpp"
#include "validity/micro_clusters.hpp"

namespace bosket {
namespace {

// Each way of finding the sums calls record(position among the rows, cluster, weighted sum) for at
// least those two clusters.
class Silhouettes {
 public:
  Silhouettes(const Metric& metric, const Clustering& clustering)
      : metric_(metric),
        clustering_(clustering),
        weights_(std::ssize(clustering.members())),
        directions_(MeanDirections::under_cosine(metric, clustering)) {
    std::ranges::transform(clustering.members(), weights_.begin(),
                           [&](RowId row) { return clustering.weights[row]; });
    if (directions_) return;
    if (const DenseMetric* norm = as_norm(metric)) micro_clusters_.emplace(*norm, clustering);
    // Without bounds every pair is needed, and then a larger table of sums is worth its memory.
    const Index most_clusters =
        std::max<Index>(64, micro_clusters_ ? 0 : (1 << 24) / weights_.size());
    if (clustering.count() <= most_clusters && share_of_pairs_needed() >= tuning::silhouette_pairs)
      sum_all_pairs();
  }

  // For the members at the positions [begin, end).
  void measure(Index begin, Index end, Buffer<double>& out) const {
    const Index count = end - begin;
    const RowIds rows = clustering_.members().subspan(begin, count);
    Vector within(count), nearest = Vector::Constant(count, infinity);
    const auto record = [&](Index at, Index cluster, double total) {
      if (cluster == clustering_.labels[rows[at]]) {
        within[at] = total;
      } else {
        nearest[at] = std::min(nearest[at], total / clustering_.weight(cluster));
      }
    };
    if (directions_) {
      by_directions(rows, record);
    } else if (all_sums_.size() == 0) {
      by_bounds(rows, record);
    }
    for (Index cluster = 0; cluster < all_sums_.rows(); ++cluster) {
      for (Index at = 0; at < count; ++at) record(at, cluster, all_sums_(cluster, begin + at));
    }

    for (Index at = 0; at < count; ++at) {
      const RowId row = rows[at];
      const double others = clustering_.weight_beside(row);
      const double a = within[at] / others, b = nearest[at];
      out[row] = others > 0 && a != b ? (b - a) / std::max(a, b) : 0;
    }
  }

 private:
  // The cosine is linear in a unit vector, so its mean is one product. That is off by about as much
  // as the formula, but only the formula puts copies at exactly 0; so small means go to it.
  template <class Record>
  void by_directions(RowIds rows, Record record) const {
    constexpr double small = 0x1p-10;
    const Matrix means = 1 - directions_->mean_cosines(rows).array();
    for (Index cluster = 0; cluster < means.rows(); ++cluster) {
      for (Index at = 0; at < means.cols(); ++at) {
        if (means(cluster, at) < small) continue;
        record(at, cluster, means(cluster, at) * clustering_.weight(cluster));
      }
    }
    sum_distances(rows, record,
                  [&](Index at, Index cluster) { return means(cluster, at) < small; });
  }

  // The rival of the least bound goes first, and then those whose bounds it leaves a chance.
  template <class Record>
  void by_bounds(RowIds rows, Record record) const {
    const Index count = std::ssize(rows);
    Matrix bounds = Matrix::Zero(count, clustering_.count());
    if (micro_clusters_) micro_clusters_->bound(rows, bounds);
    std::vector<Index> likeliest(count);
    for (Index at = 0; at < count; ++at) {
      bounds(at, clustering_.labels[rows[at]]) = infinity;
      bounds.row(at).minCoeff(&likeliest[at]);
      bounds(at, likeliest[at]) = infinity;
    }

    Vector to_beat(count);
    const auto record_first = [&](Index at, Index cluster, double total) {
      if (cluster == likeliest[at]) to_beat[at] = total / clustering_.weight(cluster);
      record(at, cluster, total);
    };
    sum_distances(rows, record_first, [&](Index at, Index cluster) {
      return cluster == clustering_.labels[rows[at]] || cluster == likeliest[at];
    });
    sum_distances(rows, record,
                  [&](Index at, Index cluster) { return bounds(at, cluster) < to_beat[at]; });
  }

  // What `by_bounds` would measure, judged by a few rows.
  double share_of_pairs_needed() const {
    if (!micro_clusters_ || clustering_.count() == 2) return 1;
    const RowIds members = clustering_.members();
    Buffer<RowId> sample(std::clamp<Index>(std::ssize(members) / 64, 1, 64));
    for (std::size_t at = 0; at < sample.size(); ++at) {
      sample[at] = members[(2 * at + 1) * members.size() / (2 * sample.size())];
    }
    double pairs = 0;
    by_bounds(sample, [&](Index, Index cluster, double) {
      pairs += static_cast<double>(clustering_.members(cluster).size());
    });
    return pairs / static_cast<double>(sample.size() * members.size());
  }

  // Each pair is measured once, for both of its rows.
  void sum_all_pairs() {
    const RowIds members = clustering_.members();
    const Index side = members.size() < 2048 ? 64 : metric_.sparse_embedding() ? 384 : 192;
    all_sums_.setZero(clustering_.count(), weights_.size());
    for_each_tile(metric_, members, metric_, members,
                  {TileOrder::pair_once, side, side, /*for_sums=*/true}, [&](PairTile& tile) {
                    add_tile(tile.top, tile.left,
                             Matrix::Map(tile.measure(), tile.height, tile.width));
                  });
  }

  void add_tile(Index top, Index left, Eigen::Map<const Matrix> tile) {
    const Index height = tile.rows(), width = tile.cols();
    for_each_cluster(left, width, [&](Index cluster, Index first, Index count) {
      all_sums_.row(cluster).segment(top, height).transpose().noalias() +=
          tile.middleCols(first, count) * weights_.segment(left + first, count);
    });
    if (top == left) return;
    for_each_cluster(top, height, [&](Index cluster, Index first, Index count) {
      all_sums_.row(cluster).segment(left, width).noalias() +=
          weights_.segment(top + first, count).transpose() * tile.middleRows(first, count);
    });
  }

  // Calls visit(cluster, first, count) for the runs of `size` members from `begin` on.
  template <class Visit>
  void for_each_cluster(Index begin, Index size, Visit visit) const {
    const RowId* members = clustering_.members().data() + begin;
    for (Index first = 0, last; first < size; first = last) {
      const Label cluster = clustering_.labels[members[first]];
      last = std::min<Index>(size, std::to_address(clustering_.members(cluster).end()) - members);
      visit(cluster, first, last - first);
    }
  }

  // Records the wanted pairs of a row and a cluster.
  template <class Record, class Wanted>
  void sum_distances(RowIds rows, Record record, Wanted wanted) const {
    std::vector<Index> positions;
    std::vector<RowId> chosen;
    const double* weights = weights_.data();
    for (Index cluster = 0; cluster < clustering_.count(); ++cluster) {
      positions.clear();
      chosen.clear();
      for (Index at = 0; at < std::ssize(rows); ++at) {
        if (!wanted(at, cluster)) continue;
        positions.push_back(at);
        chosen.push_back(rows[at]);
      }
      const RowIds members = clustering_.members(cluster);
      std::vector<double> totals(chosen.size());
      for_each_run</*for_sums=*/true>(
          metric_, chosen, metric_, members, [&](Index at, Index first, auto distances) {
            const Index count = std::ssize(distances);
            totals[at] +=
                Vector::Map(distances.data(), count).dot(Vector::Map(weights + first, count));
          });
      for (std::size_t at = 0; at < positions.size(); ++at)
        record(positions[at], cluster, totals[at]);
      weights += members.size();
    }
  }

  const Metric& metric_;
  const Clustering& clustering_;
  Vector weights_;  // in the order of the members
  std::unique_ptr<MeanDirections> directions_;
  std::optional<MicroClusters> micro_clusters_;
  Matrix all_sums_;  // by cluster and member
};

}  // namespace

Buffer<double> silhouettes(const Metric& metric, Labelling labelling) {
  // In the order of a tree, micro-clusters are compact and a block's rows have the same rivals.
  Buffer<RowId> order = row_range(0, metric.size());
  if (as_norm(metric)) std::ranges::copy(NeighborIndex(metric).tree().order(), order.begin());
  const Clustering clustering(labelling.labels, labelling.count, labelling.weights, order);
  const Silhouettes method(metric, clustering);

  Buffer<double> values(metric.size(), std::numeric_limits<double>::quiet_NaN());
  const RowIds rows = clustering.members();
  Stage stage("silhouettes", std::ssize(rows));
  // The more rows in a block, the more of them share each reading of a rival's members.
  const Index most = std::clamp<Index>(std::ssize(rows) / 32, 256, 1024);
  const Index block = std::clamp<Index>((1 << 20) / labelling.count, 8, most);
  parallel_blocks(std::ssize(rows), block, [&](Index begin, Index end) {
    method.measure(begin, end, values);
    stage.advance(end - begin);
  });
  return values;
}

}  // namespace bosket
