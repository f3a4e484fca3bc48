#include "model/mixture/agglomeration.hpp"

#include "graph/dendrogram.hpp"

namespace bosket {
namespace {

// Each goes by the number of its first row.
class Clusters {
 public:
  explicit Clusters(Matrix rows) : means_(std::move(rows)) {
    const double variance = (means_.rowwise() - means_.colwise().mean()).array().square().mean();
    if (variance > 0) means_ /= std::sqrt(variance);
  }

  double loss(Index one, Index other) const {
    return cost(sizes_[one] + sizes_[other], squares(one, other)) - (costs_[one] + costs_[other]);
  }

  void merge(Index kept, Index gone) {
    squares_[kept] = squares(kept, gone);
    sizes_[kept] += sizes_[gone];
    means_.row(kept) += (means_.row(gone) - means_.row(kept)) * (sizes_[gone] / sizes_[kept]);
    costs_[kept] = cost(sizes_[kept], squares_[kept]);
  }

 private:
  static double cost(double size, double squares) { return size * std::log((squares + 1) / size); }
  double squares(Index one, Index other) const {
    const double weight = sizes_[one] * sizes_[other] / (sizes_[one] + sizes_[other]);
    return squares_[one] + squares_[other] +
           weight * (means_.row(one) - means_.row(other)).squaredNorm();
  }

  Matrix means_;
  Vector sizes_ = Vector::Ones(means_.rows());
  Vector squares_ = Vector::Zero(means_.rows()), costs_ = squares_;
};

// Losses are compared on a grid, so that rounding does not choose among rows equally far apart.
float coarse(double loss) { return static_cast<float>(std::rint(loss * 0x1p20)); }

}  // namespace

Matrix agglomerate_gaussians(Matrix rows) {
  const Index count = rows.rows();
  Clusters clusters(std::move(rows));
  constexpr float never = std::numeric_limits<float>::infinity();
  // `least` bounds from below the losses of a cluster with the later ones (Muellner 2011).
  Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> losses(count, count);
  Eigen::VectorXf least = Eigen::VectorXf::Constant(count, never);
  const auto later = [&](Index at) { return losses.row(at).tail(count - at - 1); };
  parallel_each(count - 1, block_for(20 * count), [&](Index at) {
    for (Index other = at + 1; other < count; ++other) {
      losses(at, other) = coarse(clusters.loss(at, other));
    }
    least[at] = later(at).minCoeff();
  });

  Buffer<RowId> alive = row_range(0, count);
  Edges merges;
  for (Index merge = 0; merge < count - 1; ++merge) {
    checkpoint();
    Index kept, gone;
    for (float bound = -never; bound == -never || least[kept] > bound;) {
      bound = least.minCoeff();
      kept = std::ranges::find(least, bound) - least.begin();
      least[kept] = later(kept).minCoeff();
    }
    for (gone = kept + 1; losses(kept, gone) != least[kept];) ++gone;

    clusters.merge(kept, gone);
    merges.push_back(Edge::between(kept, gone, merge));
    alive.erase(std::ranges::find(alive, gone));
    least[gone] = never;
    for (const Index other : alive) {
      if (other < gone) losses(other, gone) = never;
      if (other == kept) continue;
      const auto [low, high] = std::minmax(other, kept);
      least[low] = std::min(least[low], losses(low, high) = coarse(clusters.loss(low, high)));
    }
  }
  return linkage_matrix(merges);
}

}  // namespace bosket
