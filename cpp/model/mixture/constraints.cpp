#include "model/mixture/constraints.hpp"

#include "linalg/dense.hpp"

namespace bosket {
namespace {

constexpr int cycles = 2;

Index side_of(const Matrix& flat) { return std::lround(std::sqrt(flat.cols())); }

template <class Flat>
auto square(Flat& flat, Index at) {
  return Matrix::Map(flat.row(at).data(), side_of(flat), side_of(flat));
}

// Under an equal shape, these are in proportion to the volumes.
Vector traces(Covariance kind, const Matrix& covariances) {
  if (kind.diagonal()) return covariances.rowwise().sum();
  return Vector::NullaryExpr(covariances.rows(),
                             [&](Index at) { return square(covariances, at).trace(); });
}

// Each row scaled from its own volume to the mean volume.
Matrix with_equal_volumes(const Vector& shares, const Vector& volumes, const Matrix& own) {
  return (shares.dot(volumes) * volumes.cwiseInverse()).asDiagonal() * own;
}

// The variances along fixed axes, given each Gaussian's own along them.
Matrix along_axes(Covariance kind, const Vector& shares, const Matrix& own, Vector volumes) {
  if (kind.shape == 'V') {
    if (kind.volume == 'V') return own;
    return with_equal_volumes(shares, own.array().log().rowwise().mean().exp(), own);
  }
  if (kind.volume == 'E') return (shares.transpose() * own).replicate(own.rows(), 1);
  Vector shape;
  for (int cycle = 0; cycle < cycles; ++cycle) {
    shape = own.transpose() * shares.cwiseQuotient(volumes);
    volumes = own * shape.cwiseInverse() / static_cast<double>(own.cols());
  }
  return volumes * shape.transpose();
}

// The covariance with these variances along the axes, which are the rows of `axes`.
void compose(const Matrix& axes, const Vector& variances, Eigen::Map<Matrix> covariance) {
  const Matrix scaled = variances.asDiagonal() * axes;
  covariance = product(axes.transpose(), scaled).selfadjointView<Eigen::Lower>();
}

Matrix whitening_of(const Eigen::Ref<const Matrix>& covariance, Index gaussian) {
  Matrix whitening(covariance.rows(), covariance.cols());
  if (const Index column = inverse_cholesky(covariance, whitening); column >= 0) {
    throw Collapse(gaussian, column);
  }
  return whitening;
}

// EVV. A volume is the determinant's root.
Matrix equal_volumes(const Vector& shares, const Matrix& own) {
  Vector volumes(own.rows());
  for (Index at = 0; at < own.rows(); ++at) {
    volumes[at] = std::exp(-2 * whitening_of(square(own, at), at).diagonal().array().log().mean());
  }
  return with_equal_volumes(shares, volumes, own);
}

// VEE: multiples of one matrix.
Matrix proportional(const Vector& shares, const Matrix& own, Vector volumes) {
  Matrix common;
  for (int cycle = 0; cycle < cycles; ++cycle) {
    common = shares.cwiseQuotient(volumes).transpose() * own;
    const Matrix whitening = whitening_of(square(common, 0), 0);
    const Matrix inverse = product(whitening.transpose(), whitening);
    volumes = own * Vector::Map(inverse.data(), inverse.size()) / inverse.rows();
  }
  return volumes * common;
}

// EEV and VEV: each Gaussian keeps its principal axes, in the order of their variances.
Matrix own_axes(Covariance kind, const Vector& shares, Matrix own, const Vector& volumes) {
  std::vector<Matrix> axes(own.rows());
  Matrix variances(own.rows(), side_of(own));
  for_each_gaussian(own.rows(), own.cols(), [&](Index at) {
    Eigensystem principal = symmetric_eigen(square(own, at));
    axes[at] = std::move(principal.vectors);
    variances.row(at) = principal.values.cwiseMax(0);
  });
  variances = along_axes(kind, shares, variances, volumes);
  for_each_gaussian(own.rows(), own.cols(),
                    [&](Index at) { compose(axes[at], variances.row(at), square(own, at)); });
  return own;
}

// The Gaussians' own covariances in the coordinates of common axes.
class CommonAxes {
 public:
  CommonAxes(Matrix axes, const Matrix& own)
      : size_(axes.rows()), axes_(std::move(axes)), cells_(own.cols(), own.rows()) {
    for_each_gaussian(own.rows(), own.cols(), [&](Index at) {
      const Matrix turned = product(axes_, product(square(own, at), axes_.transpose()));
      cells_.col(at) = Vector::Map(turned.data(), turned.size());
    });
  }

  const Matrix& axes() const { return axes_; }
  Matrix variances() const {
    const Matrix diagonals = cells_(Eigen::seqN(0, size_, size_ + 1), Eigen::all);
    return diagonals.transpose().cwiseMax(0);
  }

  // Turns each pair of axes in its plane to where the given variances along them are likeliest, as
  // Flury and Gautschi (1986) do. The cost of an angle t is p cos 2t + q sin 2t.
  void sweep(const Vector& shares, const Matrix& variances) {
    const Matrix precisions = (shares.asDiagonal() * variances.cwiseInverse()).transpose();
    for (Index i = 0; i < size_; ++i) {
      checkpoint();
      for (Index j = 0; j < i; ++j) {
        double p = 0, q = 0;
        for (Index at = 0; at < shares.size(); ++at) {
          const double contrast = precisions(i, at) - precisions(j, at);
          p += contrast * (cell(i, i)[at] - cell(j, j)[at]) / 2;
          q += contrast * cell(i, j)[at];
        }
        const double length = std::sqrt(p * p + q * q);
        if (!(length > 0)) continue;
        const double larger = std::sqrt((1 + std::abs(p) / length) / 2);
        const double smaller = -q / length / (2 * larger);
        p <= 0 ? turn(i, j, larger, smaller) : turn(i, j, smaller, larger);
      }
    }
  }

 private:
  double* cell(Index i, Index j) { return cells_.row(i * size_ + j).data(); }

  void turn(Index i, Index j, double cos, double sin) {
    const auto rotate = [=](double* __restrict one, double* __restrict other, Index count) {
      for (Index at = 0; at < count; ++at) {
        const double first = one[at], second = other[at];
        one[at] = cos * first + sin * second;
        other[at] = cos * second - sin * first;
      }
    };
    rotate(&axes_(i, 0), &axes_(j, 0), size_);
    rotate(cell(i, 0), cell(j, 0), size_ * cells_.cols());
    for (Index row = 0; row < size_; ++row) rotate(cell(row, i), cell(row, j), cells_.cols());
  }

  Index size_;
  Matrix axes_;
  Matrix cells_;  // a column for each Gaussian
};

// EVE and VVE. Covariances with common axes share them with their mean.
Matrix common_axes(Covariance kind, const Vector& shares, Matrix own, const Matrix& previous) {
  const Matrix pooled = shares.transpose() * previous;
  CommonAxes common(symmetric_eigen(square(pooled, 0)).vectors, own);
  Matrix variances = along_axes(kind, shares, common.variances(), {});
  for (int cycle = 0; cycle < cycles; ++cycle) {
    common.sweep(shares, variances);
    variances = along_axes(kind, shares, common.variances(), {});
  }
  for_each_gaussian(own.rows(), own.cols(),
                    [&](Index at) { compose(common.axes(), variances.row(at), square(own, at)); });
  return own;
}

}  // namespace

Matrix constrained(Covariance kind, const Vector& shares, Matrix own, const Matrix* previous) {
  if (kind.spherical()) {
    const Vector variances = own.rowwise().mean();
    return kind.volume == 'V' ? variances : Vector::Constant(own.rows(), shares.dot(variances));
  }
  if (kind.tied()) return shares.transpose() * own;
  if (kind.volume == 'V' && kind.shape == 'V' && kind.orientation != 'E') return own;
  if (own.rows() == 1) return own;

  const Matrix& from = previous ? *previous : own;
  const Vector volumes = traces(kind, from);
  if (kind.diagonal()) return along_axes(kind, shares, own, volumes);
  if (kind.orientation == 'E') {
    return kind.shape == 'E' ? proportional(shares, own, volumes)
                             : common_axes(kind, shares, own, from);
  }
  return kind.shape == 'V' ? equal_volumes(shares, own) : own_axes(kind, shares, own, volumes);
}

}  // namespace bosket
