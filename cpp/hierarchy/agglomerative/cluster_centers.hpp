#pragma once

#include "hierarchy/agglomerative/linkage.hpp"
#include "linalg/matrix.hpp"

namespace bosket {

// Clusters as the geometric linkages see them: a centre and a size. A centre is a sum of two
// float64s, so that the differences of centres keep their digits far from the origin.
class ClusterCenters {
 public:
  // One cluster for each of the given rows.
  ClusterCenters(const DenseMetric& metric, RowIds rows, Linkage method)
      : method_(method),
        high_(std::ssize(rows), metric.dimensions()),
        low_(Matrix::Zero(high_.rows(), high_.cols())),
        negated_low_(Eigen::RowVectorXd::Zero(high_.cols())),
        sizes_(rows.size(), 1) {
    metric.embed(rows, high_.data());
  }

  // The centres, rounded.
  const Matrix& rounded() const { return high_; }

  // How much rounding may change the distance from a cluster to one near it.
  double rounding_near(RowId cluster) const {
    return 2 * (2 * unit_roundoff * high_.row(cluster).cwiseAbs()).cwiseMin(-negated_low_).sum();
  }

  double& size(RowId cluster) { return sizes_[cluster]; }
  double size(RowId cluster) const { return sizes_[cluster]; }

  // What the squared distance between centres is multiplied by. It grows with both sizes.
  double factor(double size_a, double size_b) const {
    return method_ == Linkage::ward ? 2 * size_a * size_b / (size_a + size_b) : 1;
  }

  // The square of the height at which two clusters would merge.
  double cost(RowId a, RowId b) const {
    double square = 0;
    for (Index at = 0; at < high_.cols(); ++at) square += offset(a, b, at) * offset(a, b, at);
    return factor(sizes_[a], sizes_[b]) * square;
  }

  // The union takes a's place; threads may merge other pairs meanwhile. Returns how much of the way
  // to b its centre has gone.
  double merge(RowId a, RowId b) {
    const double share = method_ == Linkage::median ? 0.5 : sizes_[b] / (sizes_[a] + sizes_[b]);
    for (Index at = 0; at < high_.cols(); ++at) {
      const double step = low_(a, at) + share * offset(a, b, at);
      low_(a, at) = 0;
      CompensatedSum::add(high_(a, at), low_(a, at), step);
      lower_atomically(negated_low_[at], -std::abs(low_(a, at)));
    }

    sizes_[a] += sizes_[b];
    return share;
  }

 private:
  double offset(RowId from, RowId to, Index at) const {
    return (high_(to, at) - high_(from, at)) + (low_(to, at) - low_(from, at));
  }

  Linkage method_;
  Matrix high_;
  Matrix low_;
  Eigen::RowVectorXd negated_low_;  // minus the largest magnitude in each column of `low_`
  Buffer<double> sizes_;
};

}  // namespace bosket
