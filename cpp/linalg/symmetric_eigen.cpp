#include "linalg/dense.hpp"

#include "base/rounding.hpp"
#include "kernels/table.hpp"
#include "runtime/parallel.hpp"

namespace bosket {
namespace {

using kernel::strip_width;

// Beside the largest entry, which is scaled to 1.
constexpr double negligible = 0x1p-60;

// The product of the transformations so far. They act on its rows, so it is kept in strips of
// columns, and each strip takes many of them at a time.
class Basis {
 public:
  // Row i of `normals` holds a reflection of the rows after i, beyond its diagonal.
  explicit Basis(const Matrix& normals)
      : size_(normals.rows()), strips_(size_ * round_up(size_, strip_width), 0.0) {
    for (Index at = 0; at < size_; ++at) (*this)(at, at) = 1;
    for_each_strip([&](double* strip) {
      for (Index top = 1; top < size_; ++top) {
        kernels().reflect_strip(&normals(top - 1, top), size_ - top, strip + top * strip_width);
      }
    });
  }

  void rotate(kernel::Rotation rotation) {
    waiting_.push_back(rotation);
    if (std::ssize(waiting_) == light_block) flush();
  }

  Matrix rows(RowIds order) {
    flush();
    return Matrix::NullaryExpr(
        size_, size_, [&](Index row, Index column) { return (*this)(order[row], column); });
  }

 private:
  double& operator()(Index row, Index column) {
    return strips_[(column / strip_width * size_ + row) * strip_width + column % strip_width];
  }

  template <class Visit>
  void for_each_strip(const Visit& visit) {
    parallel_for(divide_up(size_, strip_width),
                 [&](Index at) { visit(&strips_[at * size_ * strip_width]); });
  }

  void flush() {
    for_each_strip([&](double* strip) { kernels().rotate_strip(waiting_, strip); });
    waiting_.clear();
  }

  Index size_;
  Buffer<double> strips_;
  std::vector<kernel::Rotation> waiting_;
};

struct Tridiagonal {
  Vector diagonal;
  Vector subdiagonal;
};

// Reads the upper triangle, and leaves the normals of the reflections in it.
Tridiagonal tridiagonalize(Matrix& matrix) {
  const Index size = matrix.rows();
  Vector subdiagonal = Vector::Zero(size);
  Eigen::RowVectorXd image;
  for (Index top = 1; top < size; ++top) {
    checkpoint();
    // I - normal' normal clears the row above beyond its first entry.
    const Index rest = size - top;
    auto normal = matrix.row(top - 1).tail(rest);
    const double length = std::copysign(normal.norm(), normal[0]);
    if (std::abs(length) < negligible) {
      normal.setZero();
      continue;
    }
    subdiagonal[top - 1] = -length;
    normal[0] += length;
    normal /= std::sqrt(length * normal[0]);

    image.noalias() = normal * matrix.bottomRightCorner(rest, rest).selfadjointView<Eigen::Upper>();
    image -= image.dot(normal) / 2 * normal;
    for (Index at = 0, count = rest; at < rest; ++at, --count) {
      matrix.row(top + at).tail(count) -=
          normal[at] * image.tail(count) + image[at] * normal.tail(count);
    }
  }
  return {matrix.diagonal(), std::move(subdiagonal)};
}

// One step with Wilkinson's shift, which chases a bulge down the rows [first, last].
void qr_step(Tridiagonal& reduced, Index first, Index last, Basis& basis) {
  auto& [diagonal, subdiagonal] = reduced;
  const double half = (diagonal[last - 1] - diagonal[last]) / 2, corner = subdiagonal[last - 1];
  const double shift =
      diagonal[last] - corner * corner / (half + std::copysign(std::hypot(half, corner), half));
  double lead = diagonal[first] - shift, bulge = subdiagonal[first];
  for (Index at = first; at < last && std::abs(bulge) > 0x1p-500; ++at) {
    const double length = std::sqrt(lead * lead + bulge * bulge), cos = lead / length,
                 sin = bulge / length;
    if (at > first) subdiagonal[at - 1] = length;
    const double gap = diagonal[at + 1] - diagonal[at];
    const double moved = sin * (sin * gap + 2 * cos * subdiagonal[at]);
    diagonal[at] += moved;
    diagonal[at + 1] -= moved;
    lead = subdiagonal[at] = cos * sin * gap + (cos - sin) * (cos + sin) * subdiagonal[at];
    bulge = sin * subdiagonal[at + 1];
    subdiagonal[at + 1] *= cos;
    basis.rotate({at, cos, sin});
  }
}

}  // namespace

Eigensystem symmetric_eigen(Matrix matrix) {
  const Index size = matrix.rows();
  const double unit = std::max(matrix.cwiseAbs().maxCoeff(), std::numeric_limits<double>::min());
  Tridiagonal reduced = tridiagonalize(matrix /= unit);
  Basis basis(matrix);

  const Vector& values = reduced.diagonal;
  const auto coupled = [&](Index at) {
    const double rounding = unit_roundoff * (std::abs(values[at]) + std::abs(values[at + 1]));
    if (std::abs(reduced.subdiagonal[at]) > rounding + negligible) return true;
    reduced.subdiagonal[at] = 0;
    return false;
  };
  for (Index last = size - 1; last > 0;) {
    Index first = last;
    while (first > 0 && coupled(first - 1)) --first;
    if (first == last) {
      --last;
    } else {
      qr_step(reduced, first, last, basis);
    }
  }

  Buffer<RowId> order = row_range(0, size);
  std::ranges::stable_sort(order, {}, [&](RowId at) { return values[at]; });
  return {unit * values(order), basis.rows(order)};
}

}  // namespace bosket
