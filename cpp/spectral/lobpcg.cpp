#include "spectral/lobpcg.hpp"

#include "kernels/product.hpp"
#include "linalg/dense.hpp"
#include "spectral/multigrid.hpp"

namespace bosket {
namespace {

// An orthonormal basis of the rows' span, by Gram and Schmidt's process done twice.
Matrix orthonormal_rows(Matrix rows) {
  Index kept = 0;
  for (Index at = 0; at < rows.rows(); ++at) {
    checkpoint();
    Eigen::RowVectorXd row = rows.row(at).stableNormalized();
    for (Index step = 0; step < 2 * kept; ++step) {
      row -= row.dot(rows.row(step % kept)) * rows.row(step % kept);
    }
    if (row.norm() > 1e-8) rows.row(kept++) = row.normalized();
  }
  return rows.topRows(kept);
}

// The search space: the estimates, the last steps, and new directions. It is kept orthonormal under
// M, which makes the method stable (Duersch, Shao, Yang and Gu 2018). Each block uses its first
// columns and has zeros in the rest. The first estimate is the constant vector, and never moves.
class Search {
 public:
  Search(const Laplacian& laplacian, Index width, Random random)
      : laplacian_(laplacian),
        width_(width),
        multigrid_(laplacian, width),
        estimates_(laplacian.size(), width),
        steps_(laplacian.size(), width),
        directions_(laplacian.size(), width),
        images_(laplacian.size(), width) {
    estimates_.for_each_row([&, constant = 1 / std::sqrt(laplacian.masses().sum())](Index node) {
      estimates_[node][0] = constant;
      Random own = random.stream(node);
      for (double& value : directions_[node]) value = own.uniform() - 0.5;
    });
    // Each node gets a like share of the start, however light it is.
    directions_.for_each_row(
        [&](Index node) { directions_[node] /= std::sqrt(laplacian.masses()[node]); });
  }

  // The Ritz values, of A, by column of the estimates.
  const Block::Row& values() const { return values_; }
  const Block& estimates() const { return estimates_; }

  // Replaces the estimates by the best vectors in the space (Rayleigh and Ritz).
  void improve();

  // The length of each A u - value M u, under the inverse of M.
  Block::Row measure_residuals();

  // Takes new directions from those residuals.
  void precondition() { multigrid_.cycle(images_, directions_); }

 private:
  Index orthonormalize_directions();

  const Laplacian& laplacian_;
  Index width_;
  Multigrid multigrid_;
  Block estimates_;
  Block steps_;
  Block directions_;
  Block images_;
  Block::Row values_;
  // The columns of estimates and steps in use, bar the constant, and A's projection on them, of
  // which the upper triangle counts.
  std::vector<Index> known_;
  Matrix projection_;
};

// Returns how many are left. A pass that cancels over half of a direction's squared length
// magnifies whatever orthogonality the space has lost, which would compound from step to step until
// a spurious eigenvalue appears. So it is followed by another (Daniel and others 1976).
Index Search::orthonormalize_directions() {
  const Blocks space = {&estimates_, &steps_, &directions_};
  for (int pass = 1;; ++pass) {
    const Matrix products = inner_products(space, directions_, laplacian_.masses().data());
    const Vector squares = products.bottomRows(width_).diagonal();
    const Vector scales = (squares.array() > 0).select(squares.array().rsqrt(), 0);
    const Matrix overlaps = products.topRows(2 * width_) * scales.asDiagonal();
    const auto [values, axes] =
        symmetric_eigen(scales.asDiagonal() * products.bottomRows(width_) * scales.asDiagonal() -
                        product(overlaps.transpose(), overlaps));

    const Index kept = (values.array() > 1e-13).count();
    Matrix whitening = Matrix::Zero(width_, width_);
    whitening.leftCols(kept) =
        axes.bottomRows(kept).transpose() * values.tail(kept).array().rsqrt().matrix().asDiagonal();
    Matrix coefficients(3 * width_, width_);
    coefficients << -product(overlaps, whitening), scales.asDiagonal() * whitening;
    combine({&directions_}, space, coefficients);
    if (kept == 0 || values[width_ - kept] > 0.5 || pass == 3) return kept;
  }
}

void Search::improve() {
  const Blocks space = {&estimates_, &steps_, &directions_};
  const Index old = std::ssize(known_), fresh = orthonormalize_directions(), size = old + fresh;
  std::vector<Index> used = known_;
  for (Index at = 0; at < fresh; ++at) used.push_back(2 * width_ + at);

  laplacian_.multiply(directions_, images_);
  Matrix projected = Matrix::Zero(size, size);
  projected.topLeftCorner(old, old) = projection_;
  projected.rightCols(fresh) = inner_products(space, images_)(used, Eigen::seqN(0, fresh));
  const auto [values, vectors] = symmetric_eigen(std::move(projected));

  // The steps span what the old estimates have beyond the new ones.
  const Index best = std::min(width_ - 1, size), rest = size - best;
  const Matrix mixing =
      orthonormal_rows(vectors.bottomLeftCorner(rest, std::min(old, best)).transpose());
  const Index moves = mixing.rows();
  Matrix coefficients = Matrix::Zero(3 * width_, 2 * width_);
  coefficients(0, 0) = 1;
  coefficients(used, Eigen::seqN(1, best)) = vectors.topRows(best).transpose();
  coefficients(used, Eigen::seqN(width_, moves)) =
      product(mixing, vectors.bottomRows(rest)).transpose();
  combine({&estimates_, &steps_}, space, coefficients);

  known_.clear();
  for (Index at = 0; at < best; ++at) known_.push_back(1 + at);
  for (Index at = 0; at < moves; ++at) known_.push_back(width_ + at);
  projection_.setZero(best + moves, best + moves);
  projection_.diagonal().head(best) = values.head(best);
  projection_.bottomRightCorner(moves, moves) =
      product(Matrix(mixing * values.tail(rest).asDiagonal()), mixing.transpose());
  values_.setConstant(width_, laplacian_.shift());
  values_.segment(1, best) = values.head(best);
}

Block::Row Search::measure_residuals() {
  const Vector& masses = laplacian_.masses();
  laplacian_.multiply(estimates_, images_);
  const auto square = [&](Index node) {
    images_[node] -= masses[node] * values_ * estimates_[node];
    images_[node][0] = 0;
    return images_[node].square() * (1 / masses[node]);
  };
  const Block::Row lengths = images_.sum_rows(square).sqrt();

  // Were the projection right, the residuals would be orthogonal to the space. Left alone, the
  // rounding of the first steps would drown eigenvalues that are tiny beside it.
  const auto columns = std::span(known_).first(std::min(width_ - 1, std::ssize(known_)));
  const Matrix errors = inner_products({&estimates_, &steps_}, images_)(known_, columns);
  projection_.topRows(errors.cols()) += errors.transpose();
  return lengths;
}

}  // namespace

Index block_width(Index count) { return round_up(3 + count + count / 5, kernel::column_run); }

Eigenpairs lobpcg(const Laplacian& laplacian, Index count, Random random,
                  const SolverOptions& options) {
  const Index width = block_width(count);
  // What rounding leaves of a residual grows with the terms in a node's sum.
  const std::span starts(laplacian.edges().starts);
  const Index most_edges = std::transform_reduce(
      starts.begin() + 1, starts.end(), starts.begin(), Index{0},
      [](Index a, Index b) { return std::max(a, b); }, std::minus());
  const double rounding =
      laplacian.resolution() * std::sqrt(1 + static_cast<double>(most_edges) / 16);
  Search search(laplacian, width, random);
  Stage stage("eigenvectors", options.max_iter);
  bool converged = false;
  for (Index step = 0; step < options.max_iter && !converged; ++step, stage.advance()) {
    if (step > 0) search.precondition();
    search.improve();
    // A vector's error is its residual over a gap, so the scale is small if the values crowd,
    // whether at zero or elsewhere.
    const Block::Row& values = search.values();
    const double scale = std::min(values[count], values[width - 1] - values[1]);
    const double residual = search.measure_residuals().segment(1, count).maxCoeff();
    const bool all_zero = values[count] - laplacian.shift() <= laplacian.resolution();
    converged = all_zero || residual <= options.tolerance * scale + rounding;
  }
  return {search.values().segment(1, count) - laplacian.shift(),
          Matrix::Map(search.estimates().data(), laplacian.size(), width).middleCols(1, count),
          converged};
}

}  // namespace bosket
