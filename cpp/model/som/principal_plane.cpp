#include "model/som/som.hpp"

#include <optional>

#include "kernels/table.hpp"
#include "runtime/tuning.hpp"

namespace bosket {
namespace {

constexpr int steps = 10;

// Two sums over the rows' offsets from `origin`, times factors_of(row, offset).
template <class FactorsOf>
Matrix sum_offsets(const Observations& data, const Matrix& origin, const FactorsOf& factors_of) {
  const Index dimensions = data.dimensions(), strip = divide_up(4096, dimensions);
  const auto part = [&](Index begin, Index end) {
    Matrix halves = Matrix::Zero(4, dimensions);
    std::vector<kernel::RowTerm> terms;
    for (Index first = begin; first < end; first += strip, terms.clear()) {
      checkpoint();
      Matrix offsets = data.take(row_range(first, std::min(first + strip, end)));
      for (RowId at = 0; at < offsets.rows(); ++at) {
        offsets.row(at) -= origin.row(0);
        const auto [one, other] = factors_of(first + at, &offsets(at, 0));
        terms.push_back({at, 0, one});
        terms.push_back({at, 1, other});
      }
      kernels().accumulate_rows(rows_of(offsets), terms, &halves(0, 0), &halves(2, 0));
    }
    std::vector<CompensatedSum> sums(2 * dimensions);
    for (Index at = 0; at < 2 * dimensions; ++at)
      sums[at] = {halves(at), halves(2 * dimensions + at)};
    return sums;
  };
  Matrix totals(2, dimensions);
  std::ranges::transform(parallel_reduce(data.size(), 16 * strip, part, add_each), totals.data(),
                         &CompensatedSum::value);
  return totals;
}

// Summed from the first row that has weight. The rounding of a raw sum, in a column with a large
// offset, would pass for a principal axis.
Matrix mean_of(const Observations& data, double total) {
  RowId first = 0;
  while (first + 1 < data.size() && data.weights[first] == 0) ++first;
  const Matrix origin = data.take({&first, 1});
  const Matrix shift = sum_offsets(data, origin, [&](Index row, const double*) {
    return std::pair(data.weights[row] / total, 0.0);
  });
  return origin + shift.topRows(1);
}

double dot(const Matrix& axes, Index one, Index other) {
  CompensatedSum sum;
  for (Index at = 0; at < axes.cols(); ++at) sum += axes(one, at) * axes(other, at);
  return sum.value();
}

// Gram and Schmidt's process. Returns the lengths that it divides by.
Vector orthonormalize(Matrix& axes) {
  Vector lengths = Vector::Zero(2);
  const double unit = axes.cwiseAbs().maxCoeff();
  if (unit == 0) return lengths;
  axes /= unit;
  for (Index axis = 0; axis < 2; ++axis) {
    if (axis == 1) axes.row(1) -= dot(axes, 0, 1) * axes.row(0);
    const double length = std::sqrt(dot(axes, axis, axis));
    axes.row(axis) /= length > 1e-12 ? length : infinity;
    lengths[axis] = length > 1e-12 ? length * unit : 0;
  }
  return lengths;
}

// Two sums over sparse rows as they are stored, with the factors that factors_of(row) gives.
template <class FactorsOf>
Matrix sum_stored(const Observations& data, const FactorsOf& factors_of) {
  const Index dimensions = data.dimensions(), block = block_for(data.row_cost());
  std::vector<CompensatedSum> sums(2 * dimensions);
  for (RowId row = 0; row < data.size(); ++row) {
    if (row % block == 0) checkpoint();
    const std::pair<double, double> factors = factors_of(row);
    data.sparse()->table().for_each(row, [&](Index column, double value) {
      CompensatedSum &one = sums[column], &other = sums[dimensions + column];
      CompensatedSum::add_product(one.high, one.low, factors.first, value);
      CompensatedSum::add_product(other.high, other.low, factors.second, value);
    });
  }
  Matrix totals(2, dimensions);
  std::ranges::transform(sums, totals.data(), &CompensatedSum::value);
  return totals;
}

// The mean of wide sparse rows, if it is short enough beside them to be subtracted from their
// products afterwards without costing digits. They then need not be made dense.
std::optional<Matrix> short_mean(const Observations& data, double total) {
  if (!data.sparse() || data.dimensions() < tuning::sparse_plane) return std::nullopt;
  CompensatedSum squares;
  const Matrix mean = sum_stored(data, [&](RowId row) {
    const double share = data.weights[row] / total;
    data.sparse()->table().for_each(row, [&](Index, double x) { squares += share * x * x; });
    return std::pair(share, 0.0);
  });
  return dot(mean, 0, 0) < 0.9 * squares.value() ? std::optional(mean) : std::nullopt;
}

// The covariance matrix times each axis, from the stored entries alone.
Matrix stored_images(const Observations& data, double total, const Matrix& mean,
                     const Matrix& axes) {
  Matrix stacked(3, axes.cols());
  stacked << axes, mean.row(0);
  const double one_of_mean = dot(stacked, 0, 2), other_of_mean = dot(stacked, 1, 2);
  // The scores sum to zero, so the mean's part of the rows adds nothing to the images.
  return sum_stored(data, [&](RowId row) {
    double one = 0, other = 0;
    data.sparse()->table().for_each(row, [&](Index column, double value) {
      one += value * axes(0, column);
      other += value * axes(1, column);
    });
    const double share = data.weights[row] / total;
    return std::pair(share * (one - one_of_mean), share * (other - other_of_mean));
  });
}

}  // namespace

Matrix principal_plane(const Observations& data, Random random) {
  Stage stage("principal axes", steps);
  const Index dimensions = data.dimensions();
  const double total =
      parallel_sum(data.size(), light_block, [&](Index row) { return data.weights[row]; });
  const std::optional<Matrix> stored_mean = short_mean(data, total);
  const Matrix mean = stored_mean ? *stored_mean : mean_of(data, total);

  Matrix axes(2, dimensions);
  for (Index at = 0; at < axes.size(); ++at) axes(at) = random.uniform() - 0.5;
  const auto scores = [&](Index row, const double* offset) {
    double one = 0, other = 0;
    for (Index at = 0; at < dimensions; ++at) {
      one += offset[at] * axes(0, at);
      other += offset[at] * axes(1, at);
    }
    const double share = data.weights[row] / total;
    return std::pair(share * one, share * other);
  };
  Vector variances;
  for (int step = 0; step < steps; ++step, stage.advance()) {
    axes = stored_mean ? stored_images(data, total, mean, axes) : sum_offsets(data, mean, scores);
    variances = orthonormalize(axes);
  }

  Matrix plane(3, dimensions);
  plane << mean.row(0), std::sqrt(variances[0]) * axes.row(0),
      std::sqrt(variances[1]) * axes.row(1);
  return plane;
}

}  // namespace bosket
