#include "spectral/laplacian.hpp"

#include "graph/contraction.hpp"
#include "kernels/table.hpp"
#include "linalg/dense.hpp"

namespace bosket {

Laplacian::Laplacian(Adjacency edges, Vector masses)
    : edges_(std::move(edges)),
      degrees_(Vector::Map(degrees_of(edges_.view(), Loops::kept).data(), size())),
      masses_(std::move(masses)) {
  if (masses_.size() == 0) masses_ = degrees_;
  set_shift(resolution());
}

void Laplacian::set_shift(double shift) {
  constexpr double damping = 0.8;
  shift_ = shift;
  diagonal_ = shift * masses_;
  steps_ = damping / (degrees_ + diagonal_).array();
}

Laplacian Laplacian::coarsened(RowIds group_of) const {
  Vector masses = Vector::Zero(std::ranges::max(group_of) + 1);
  for (Index node = 0; node < size(); ++node) masses[group_of[node]] += masses_[node];
  Laplacian coarse(contract(edges_.view(), group_of, Loops::dropped), std::move(masses));
  coarse.set_shift(shift_);
  return coarse;
}

void Laplacian::apply(const Block& x, Block& out, const double* b, const double* steps) const {
  const kernel::LaplacianRows rows{.starts = edges_.starts.data(),
                                   .neighbors = edges_.neighbors.data(),
                                   .weights = edges_.weights.data(),
                                   .diagonal = diagonal_.data(),
                                   .width = x.width(),
                                   .x = x.data(),
                                   .out = out.data(),
                                   .b = b,
                                   .steps = steps};
  parallel_blocks(size(), block_for(2 * edges_.per_node() * x.width()),
                  [&](Index begin, Index end) { kernels().apply_laplacian(rows, begin, end); });
}

void Laplacian::relax(const Block& b, Block& out) const {
  out.for_each_row([&](Index node) { out[node] = steps_[node] * b[node]; });
}

Eigenpairs Laplacian::all_pairs() const {
  // In terms of v = M^(1/2) u the problem is an ordinary one. The constant's eigenvalue is raised
  // above all others, so that it cannot mix with those that are zero to within rounding.
  const Vector roots = masses_.cwiseSqrt(), constant = roots.stableNormalized();
  Matrix matrix = 2 * norm() * constant * constant.transpose();
  for (Index node = 0; node < size(); ++node) {
    matrix(node, node) += degrees_[node] / masses_[node];
    edges_.for_each(node, [&](RowId other, double weight) {
      matrix(node, other) -= weight / (roots[node] * roots[other]);
    });
  }
  const auto [values, vectors] = symmetric_eigen(std::move(matrix));
  return {values.head(size() - 1),
          roots.cwiseInverse().asDiagonal() * vectors.topRows(size() - 1).transpose()};
}

}  // namespace bosket
