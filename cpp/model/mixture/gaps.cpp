#include "model/mixture/gaps.hpp"

#include <numbers>

#include "kernels/table.hpp"

namespace bosket {

using kernel::gaussian_stride;

void Gaps::find(const kernel::GaussianBlock& block) {
  const Index dimensions = block.table.columns;
  rows_.clear(), columns_.clear();
  values_.resize(block.count, dimensions);
  for (Index at = 0; at < block.count; ++at) {
    const Index begin = std::ssize(columns_);
    for (Index column = 0; column < dimensions; ++column) {
      values_(at, column) = block.table(block.first + at, column);
      if (std::isnan(values_(at, column))) columns_.push_back(column);
    }
    if (std::ssize(columns_) > begin) rows_.push_back({at, begin, std::ssize(columns_)});
  }
  panel_.resize(dimensions * gaussian_stride);
  offsets_.resize(dimensions);
  completed_ = {
      .table = rows_of(values_), .first = 0, .count = block.count, .panel = panel_.data()};
}

// The conditional mean minimises |W (x - mean)| over the missing cells. Gram and Schmidt factor
// their columns of W as Q R, so that R' R is their conditional precision. Returns the logarithm of
// their conditional density at that mean.
double Gaps::complete(const Row& row, const kernel::Gaussian& gaussian) {
  const std::span<const Index> missing = columns_of(row);
  const Index count = std::ssize(missing), dimensions = values_.cols();
  double log_density = -static_cast<double>(count) * std::log(2 * std::numbers::pi) / 2;
  for (const Index column : missing) values_(row.at, column) = gaussian.mean[column];
  if (gaussian.diagonal) {
    for (const Index column : missing) log_density += std::log(gaussian.whitening[column]);
    return log_density;
  }

  if (count * count * dimensions > light_block) checkpoint();
  basis_.resize((count + 1) * dimensions), triangle_.resize(count * (count + 1));
  auto basis = Matrix::Map(basis_.data(), count + 1, dimensions);
  auto triangle = Matrix::Map(triangle_.data(), count, count + 1);
  auto offsets = Eigen::RowVectorXd::Map(offsets_.data(), dimensions);
  const auto whitening = Matrix::Map(gaussian.whitening, dimensions, dimensions);
  offsets = values_.row(row.at) - Eigen::RowVectorXd::Map(gaussian.mean, dimensions);
  for (Index i = 0; i < count; ++i) basis.row(i) = whitening.col(missing[i]);
  for (Index i = 0; i < dimensions; ++i) {
    basis(count, i) = -whitening.row(i).head(i + 1).dot(offsets.head(i + 1));
  }
  for (Index i = 0; i < count; ++i) {
    basis.row(i) *= 1 / (triangle(i, i) = basis.row(i).norm());
    log_density += std::log(triangle(i, i));
    for (Index j = i + 1; j <= count; ++j) {
      triangle(i, j) = basis.row(i).dot(basis.row(j));
      basis.row(j) -= triangle(i, j) * basis.row(i);
    }
  }
  for (Index i = count - 1; i >= 0; --i) {
    double& offset = triangle(i, count);
    for (Index j = i + 1; j < count; ++j) offset -= triangle(i, j) * triangle(j, count);
    values_(row.at, missing[i]) += offset /= triangle(i, i);
  }
  return log_density;
}

void Gaps::evaluate(const Densities& densities, double* out) {
  const Mixture& mixture = densities.mixture();
  double conditional[kernel::gaussian_block];
  for (Index at = 0; at < mixture.gaussians(); ++at, out += gaussian_stride) {
    const kernel::Gaussian gaussian = densities.gaussian(at);
    for (const Row& row : rows_) conditional[row.at] = complete(row, gaussian);
    kernels().fill_panel(completed_);
    kernels().log_densities(completed_, gaussian, out);
    for (const Row& row : rows_) out[row.at] -= conditional[row.at];
  }
  if (!mixture.has_noise()) return;
  std::fill_n(out, kernel::gaussian_block, densities.log_noise());
  for (const Row& row : rows_) {
    for (const Index column : columns_of(row)) out[row.at] += mixture.noise_log_widths[column];
  }
}

const kernel::GaussianBlock& Gaps::expected(const kernel::Gaussian& gaussian,
                                            const double* responsibilities, double* second) {
  const Index stride = round_up(values_.cols(), kernel::column_run);
  for (const Row& row : rows_) {
    complete(row, gaussian);
    const double share = responsibilities[row.at];
    const std::span<const Index> missing = columns_of(row);
    if (gaussian.diagonal) {
      for (const Index column : missing) {
        second[column] += share / (gaussian.whitening[column] * gaussian.whitening[column]);
      }
      continue;
    }
    // The covariance is the sum of the outer products of the columns of R's inverse.
    const Index count = std::ssize(missing);
    const auto triangle = Matrix::Map(triangle_.data(), count, count + 1);
    for (Index last = 0; last < count; ++last) {
      for (Index i = last; i >= 0; --i) {
        double rest = i == last;
        for (Index j = i + 1; j <= last; ++j) rest -= triangle(i, j) * offsets_[j];
        offsets_[i] = rest / triangle(i, i);
        for (Index j = i; j <= last; ++j) {
          second[missing[j] * stride + missing[i]] += share * offsets_[i] * offsets_[j];
        }
      }
    }
  }
  kernels().fill_panel(completed_);
  return completed_;
}

}  // namespace bosket
