#include "validity/mean_directions.hpp"

#include "centers/cluster_sums.hpp"
#include "linalg/dense.hpp"
#include "metric/postings.hpp"

namespace bosket {
namespace {

// As shares of their cluster, weights do not underflow when a row's length divides them.
double share_of(const Clustering& clustering, RowId row) {
  return clustering.weights[row] / clustering.weight(clustering.labels[row]);
}

class DenseDirections final : public MeanDirections {
 public:
  DenseDirections(const DenseMetric& metric, const Clustering& clustering) : metric_(metric) {
    Buffer<double> shares(metric.size(), 0.0);
    for (const RowId row : clustering.members()) shares[row] = share_of(clustering, row);
    const Observations data(metric, {shares.data()});
    means_ = ClusterSums(data, clustering.count(), clustering.labels).means();
  }

  Matrix mean_cosines(RowIds rows) const override {
    Matrix units(std::ssize(rows), means_.cols());
    metric_.embed(rows, units.data());
    return product(means_, units.transpose());
  }

 private:
  const DenseMetric& metric_;
  Matrix means_;
};

// The means are sparse too, so their size follows the entries and not the vocabulary.
class SparseDirections final : public MeanDirections {
 public:
  SparseDirections(const SparseMetric& metric, const Clustering& clustering)
      : metric_(metric),
        count_(clustering.count()),
        means_(Postings::in_one_panel(means_of(metric, clustering).view(), row_range(0, count_))) {}

  Matrix mean_cosines(RowIds rows) const override {
    Matrix cosines(count_, std::ssize(rows));
    Vector products(means_.panel_width());
    for (Index at = 0; at < cosines.cols(); ++at) {
      means_.sum_shared(metric_.table(), rows[at], std::multiplies(), products.data());
      cosines.col(at) = products.head(count_) / std::sqrt(metric_.total(rows[at]));
    }
    return cosines;
  }

 private:
  static OwnedSparseRows means_of(const SparseMetric& metric, const Clustering& clustering) {
    const Postings vocabulary(metric.table(), clustering.members());
    std::vector<CompensatedSum> sums(vocabulary.columns().size());
    std::vector<Label> last_clusters(sums.size(), noise);
    const auto number_of = [&](std::int32_t column) {
      return &vocabulary.find(column) - vocabulary.columns().data();
    };
    OwnedSparseRows means;
    std::vector<SparseEntry> unit, mean;
    for (Label cluster = 0; cluster < clustering.count(); ++cluster, mean.clear()) {
      for (const RowId row : clustering.members(cluster)) {
        checkpoint();
        metric.embed(row, unit);
        const double share = share_of(clustering, row);
        for (const auto [column, value] : unit) {
          const Index number = number_of(column);
          if (std::exchange(last_clusters[number], cluster) != cluster) mean.push_back({column, 0});
          sums[number] += share * value;
        }
      }
      std::ranges::sort(mean, {}, &SparseEntry::column);
      for (auto& [column, value] : mean) value = std::exchange(sums[number_of(column)], {}).value();
      means.append(mean);
    }
    return means;
  }

  const SparseMetric& metric_;
  Index count_;
  Postings means_;
};

}  // namespace

std::unique_ptr<MeanDirections> MeanDirections::under_cosine(const Metric& metric,
                                                             const Clustering& clustering) {
  const auto* dense = dynamic_cast<const DenseMetric*>(&metric);
  const auto* sparse = dynamic_cast<const SparseMetric*>(&metric);
  if (dense && dense->formula().kind == Distance::cosine)
    return std::make_unique<DenseDirections>(*dense, clustering);
  if (sparse && sparse->formula().kind == Distance::cosine)
    return std::make_unique<SparseDirections>(*sparse, clustering);
  return nullptr;
}

}  // namespace bosket
