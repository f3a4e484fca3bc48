#include "spectral/symmetric_eigen.hpp"

#include <Eigen/Jacobi>
#include <algorithm>

#include "base/buffer.hpp"
#include "base/job.hpp"

namespace bosket {
namespace {

// The matrix, scaled to entries of at most 1, is basis' T basis.
struct Tridiagonal {
  Vector diagonal;
  Vector beside;
  Matrix basis;
};

constexpr double negligible = 0x1p-60;

Tridiagonal tridiagonalize(Matrix& matrix) {
  const Index size = matrix.rows();
  Tridiagonal reduced{Vector(), Vector::Zero(size), Matrix::Identity(size, size)};
  Eigen::RowVectorXd normal, image, along(size);
  for (Index top = 1; top < size; ++top) {
    checkpoint();
    // The reflection I - normal' normal clears the row above beyond its first entry.
    const Index rest = size - top;
    normal = matrix.row(top - 1).tail(rest);
    const double length = std::copysign(normal.norm(), normal[0]);
    if (std::abs(length) < negligible) continue;
    reduced.beside[top - 1] = -length;
    normal[0] += length;
    normal /= std::sqrt(length * normal[0]);

    image.resize(rest);
    along.setZero();
    for (Index at = 0; at < rest; ++at) {
      image[at] = matrix.row(top + at).tail(rest).dot(normal);
      along += normal[at] * reduced.basis.row(top + at);
    }
    image -= image.dot(normal) / 2 * normal;
    for (Index at = 0; at < rest; ++at) {
      matrix.row(top + at).tail(rest) -= normal[at] * image + image[at] * normal;
      reduced.basis.row(top + at) -= normal[at] * along;
    }
  }
  reduced.diagonal = matrix.diagonal();
  return reduced;
}

// One step with Wilkinson's shift, which chases a bulge down the rows [first, last].
void qr_step(Tridiagonal& reduced, Index first, Index last) {
  auto& [diagonal, beside, basis] = reduced;
  const double half = (diagonal[last - 1] - diagonal[last]) / 2, corner = beside[last - 1];
  const double shift =
      diagonal[last] - corner * corner / (half + std::copysign(std::hypot(half, corner), half));
  double lead = diagonal[first] - shift, bulge = beside[first];
  for (Index at = first; at < last && bulge != 0; ++at) {
    const double length = std::hypot(lead, bulge), cos = lead / length, sin = bulge / length;
    if (at > first) beside[at - 1] = length;
    const double gap = diagonal[at + 1] - diagonal[at];
    const double moved = sin * (sin * gap + 2 * cos * beside[at]);
    diagonal[at] += moved;
    diagonal[at + 1] -= moved;
    lead = beside[at] = cos * sin * gap + (cos - sin) * (cos + sin) * beside[at];
    bulge = sin * beside[at + 1];
    beside[at + 1] *= cos;
    basis.applyOnTheLeft(at, at + 1, Eigen::JacobiRotation<double>(cos, sin));
  }
}

}  // namespace

Eigensystem symmetric_eigen(Matrix matrix) {
  const Index size = matrix.rows();
  const double unit = std::max(matrix.cwiseAbs().maxCoeff(), std::numeric_limits<double>::min());
  Tridiagonal reduced = tridiagonalize(matrix /= unit);

  const Vector& values = reduced.diagonal;
  const auto coupled = [&](Index at) {
    const double rounding = unit_roundoff * (std::abs(values[at]) + std::abs(values[at + 1]));
    if (std::abs(reduced.beside[at]) > rounding + negligible) return true;
    reduced.beside[at] = 0;
    return false;
  };
  for (Index last = size - 1; last > 0;) {
    checkpoint();
    Index first = last;
    while (first > 0 && coupled(first - 1)) --first;
    if (first == last) {
      --last;
    } else {
      qr_step(reduced, first, last);
    }
  }

  Buffer<RowId> order = row_range(0, size);
  std::ranges::stable_sort(order, {}, [&](RowId at) { return values[at]; });
  return {unit * values(order), reduced.basis(order, Eigen::all)};
}

}  // namespace bosket
