#include <optional>

#include "base/matrix.hpp"
#include "metric/dense.hpp"
#include "neighbors/index.hpp"
#include "validity/clustering.hpp"
#include "validity/indices.hpp"

namespace bosket {
namespace {

// The metric, if it comes from a norm and so is convex.
const DenseMetric* as_norm(const Metric& metric) {
  const auto* dense = dynamic_cast<const DenseMetric*>(&metric);
  if (!dense) return nullptr;
  const auto [kind, p] = dense->formula();
  const bool convex = kind == Distance::euclidean || kind == Distance::manhattan ||
                      kind == Distance::chebyshev || (kind == Distance::minkowski && p >= 1);
  return convex ? dense : nullptr;
}

// Each cluster as the means of small, compact pieces. The mean distance to a piece is at least the
// distance to its mean, which rules out most rival clusters at a sixty-fourth of the cost.
class Pieces {
 public:
  Pieces(const DenseMetric& metric, const Clustering& clustering) : metric_(metric) {
    std::vector<RowIds> pieces;
    for (Index cluster = 0; cluster < clustering.count(); ++cluster) {
      const RowIds members = clustering.members(cluster);
      for (Index first = 0; first < std::ssize(members); first += size) {
        pieces.push_back(members.subspan(first, std::min(size, std::ssize(members) - first)));
      }
    }
    means_.resize(std::ssize(pieces), metric.dimensions());
    summaries_.resize(pieces.size());
    parallel_blocks(means_.rows(), 16, [&](Index begin, Index end) {
      for (Index at = begin; at < end; ++at) {
        Matrix rows(std::ssize(pieces[at]), metric.dimensions());
        metric.embed(pieces[at], rows.data());
        Vector weights(rows.rows());
        std::ranges::transform(pieces[at], weights.begin(),
                               [&](RowId row) { return clustering.weights[row]; });
        means_.row(at) = (weights / weights.sum()).transpose() * rows;
        const Label cluster = clustering.labels[pieces[at][0]];
        summaries_[at] = {cluster, weights.sum() / clustering.weight(cluster),
                          4 * size * unit_roundoff * rows.cwiseAbs().colwise().maxCoeff().sum()};
      }
    });
    numbers_ = row_range(0, means_.rows());
    mean_metric_.emplace(rows_of(means_), metric.formula());
  }

  // Adds lower bounds on the mean distances from the rows to each cluster.
  void bound(RowIds rows, Matrix& bounds) const {
    for_each_run</*for_sums=*/true>(
        metric_, rows, *mean_metric_, numbers_, [&](Index at, Index first, auto distances) {
          for (const double distance : distances) {
            const auto& [cluster, share, rounding] = summaries_[first++];
            bounds(at, cluster) += share * (distance - rounding);
          }
        });
  }

 private:
  static constexpr Index size = 64;
  struct Summary {
    Label cluster;
    double share;
    double rounding;  // how far off the mean may be
  };

  const DenseMetric& metric_;
  Matrix means_;
  std::vector<Summary> summaries_;
  Buffer<RowId> numbers_;
  std::optional<DenseMetric> mean_metric_;
};

class Silhouettes {
 public:
  Silhouettes(const Metric& metric, const Clustering& clustering)
      : metric_(metric), clustering_(clustering), weights_(std::ssize(clustering.members())) {
    std::ranges::transform(clustering.members(), weights_.begin(),
                           [&](RowId row) { return clustering.weights[row]; });
    if (const DenseMetric* norm = as_norm(metric)) pieces_.emplace(*norm, clustering);
  }

  void measure(RowIds rows, Buffer<double>& out) const {
    const Index count = std::ssize(rows);
    Matrix bounds = Matrix::Zero(count, clustering_.count());
    if (pieces_) pieces_->bound(rows, bounds);
    std::vector<Index> likeliest(count);
    for (Index at = 0; at < count; ++at) {
      bounds(at, clustering_.labels[rows[at]]) = infinity;
      bounds.row(at).minCoeff(&likeliest[at]);
      bounds(at, likeliest[at]) = infinity;
    }

    Vector within(count), nearest = Vector::Constant(count, infinity);
    const auto record = [&](Index at, Index cluster, double total) {
      if (cluster == clustering_.labels[rows[at]]) {
        within[at] = total;
      } else {
        nearest[at] = std::min(nearest[at], total / clustering_.weight(cluster));
      }
    };
    sum_distances(rows, record, [&](Index at, Index cluster) {
      return cluster == clustering_.labels[rows[at]] || cluster == likeliest[at];
    });
    sum_distances(rows, record,
                  [&](Index at, Index cluster) { return bounds(at, cluster) < nearest[at]; });

    for (Index at = 0; at < count; ++at) {
      const RowId row = rows[at];
      const double others =
          clustering_.weight(clustering_.labels[row]) - own_weight(clustering_.weights[row]);
      const double a = within[at] / others, b = nearest[at];
      out[row] = others > 0 && a != b ? (b - a) / std::max(a, b) : 0;
    }
  }

 private:
  // Calls record(place, cluster, the weighted sum of distances) for the wanted pairs.
  template <class Record, class Wanted>
  void sum_distances(RowIds rows, Record record, Wanted wanted) const {
    std::vector<Index> places;
    std::vector<RowId> chosen;
    const double* weights = weights_.data();
    for (Index cluster = 0; cluster < clustering_.count(); ++cluster) {
      places.clear();
      chosen.clear();
      for (Index at = 0; at < std::ssize(rows); ++at) {
        if (!wanted(at, cluster)) continue;
        places.push_back(at);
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
      for (std::size_t at = 0; at < places.size(); ++at) record(places[at], cluster, totals[at]);
      weights += members.size();
    }
  }

  const Metric& metric_;
  const Clustering& clustering_;
  Vector weights_;  // in the order of the members
  std::optional<Pieces> pieces_;
};

}  // namespace

Buffer<double> silhouettes(const Metric& metric, Labelling labelling) {
  // In the order of a tree, a cluster's pieces are compact and a block's rows have the same rivals.
  Buffer<RowId> order = row_range(0, metric.size());
  if (as_norm(metric)) std::ranges::copy(NeighborIndex(metric).tree().order(), order.begin());
  const Clustering clustering(labelling.labels, labelling.count, labelling.weights, order);
  const Silhouettes method(metric, clustering);

  Buffer<double> values(metric.size(), std::numeric_limits<double>::quiet_NaN());
  const RowIds rows = clustering.members();
  Stage stage("silhouettes", std::ssize(rows));
  parallel_blocks(std::ssize(rows), std::clamp<Index>((1 << 20) / labelling.count, 8, 256),
                  [&](Index begin, Index end) {
                    method.measure(rows.subspan(begin, end - begin), values);
                    stage.advance(end - begin);
                  });
  return values;
}

}  // namespace bosket
