#include "centers/projection.hpp"

#include "base/rounding.hpp"
#include "kernels/table.hpp"
#include "linalg/dense.hpp"
#include "runtime/tuning.hpp"

namespace bosket {

// Projecting a row costs as much as measuring it against as many centres as it has columns, and
// finding the axes as much as projecting some thousand rows.
bool Projection::repays(Index rows, const Matrix& centers) {
  const Index columns = centers.cols();
  const double passes = std::min(centers.rows(), rows / 16);
  return columns >= 96 && passes / columns >= tuning::projected_centers;
}

Projection::Projection(const Metric& metric, const Float32Frame& frame)
    : frame_(frame),
      axes_(principal_axes(embedded_sample(metric, 2048), frame.origin.size() / 4 - 1,
                           /*steps=*/3)) {}

// Clipping, like projecting, brings no two rows farther apart.
void Projection::convert(Eigen::Ref<Matrix> embedded, float* out, float* squared_lengths) const {
  constexpr double limit = kernel::float32_limit / 2;
  embedded = ((embedded.rowwise() - frame_.origin.transpose()) * frame_.scale)
                 .cwiseMin(limit)
                 .cwiseMax(-limit);
  const Matrix components = product(embedded, axes_);
  const Vector rest = embedded.rowwise().squaredNorm() - components.rowwise().squaredNorm();
  Matrix projected(embedded.rows(), dimensions());
  projected << components, rest.cwiseMax(0).cwiseSqrt();
  const Vector origin = Vector::Zero(dimensions());
  kernels().to_float32(projected.data(), projected.rows(), dimensions(), origin.data(), 1, out,
                       squared_lengths);
}

// A squared residual is a difference of sums, off by at most e |x|^2, and so its root by sqrt(e)
// |x|. Two such errors change a squared distance by under 5 sqrt(e) (|x|^2 + |c|^2).
double Projection::relative_error() const { return 5 * std::sqrt(expansion_error(axes_.size())); }

}  // namespace bosket
