#pragma once

#include "centers/observations.hpp"
#include "metric/postings.hpp"

namespace bosket {

// A run of sparse rows by column. It estimates their distances to one row from products, and reads
// only the columns which that row has.
class SparseBlock {
 public:
  SparseBlock(const Observations& data, Index begin, Index end)
      : data_(data),
        error_(embedding_error(data.dimensions())),
        postings_(Postings::in_one_panel(data.sparse()->table(), row_range(begin, end))),
        scales_(end - begin),
        squares_(end - begin),
        weights_(end - begin) {
    for (Index at = 0; at < end - begin; ++at) {
      const auto row = static_cast<RowId>(begin + at);
      scales_[at] = data.scale(row), squares_[at] = square_of(row),
      weights_[at] = data.weights[row];
    }
  }

  Eigen::ArrayXd lower_bounds(RowId center) const {
    Eigen::ArrayXd products(postings_.panel_width());
    postings_.sum_shared(data_.sparse()->table(), center, std::multiplies(), products.data());
    const double factor = (data_.spherical() ? 1 : 2) * data_.scale(center);
    return (squares_ + square_of(center)) * (1 - error_) - underflow_error -
           products.head(scales_.size()) * scales_ * factor;
  }

  // Bounds on how much a centre would lower the weighted sum of the rows' distances: below, above.
  Eigen::Array2d gain(RowId center, const double* distances) const {
    const auto present = Eigen::ArrayXd::Map(distances, weights_.size());
    const double most = (weights_ * (present - lower_bounds(center)).max(0.0)).sum();
    const double slack =
        2 * (weights_ * ((squares_ + square_of(center)) * error_ + underflow_error)).sum();
    return {most * downward(any_row) - slack - underflow_error,
            most * upward(any_row) + underflow_error};
  }

 private:
  // The cosine distance is half the square between unit vectors.
  double square_of(RowId row) const { return data_.spherical() ? 0.5 : data_.sparse()->total(row); }

  const Observations& data_;
  double error_;
  Postings postings_;
  Eigen::ArrayXd scales_, squares_, weights_;
};

}  // namespace bosket
