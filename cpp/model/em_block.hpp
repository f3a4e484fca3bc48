#pragma once

#include "kernels/table.hpp"
#include "linalg/matrix.hpp"
#include "runtime/job.hpp"

namespace bosket {

// The rows of an E step, a block at a time, with their weights and log-densities.
class EmBlock {
 public:
  explicit EmBlock(Weights weights) : weights_of_(weights) {}

  Index count() const { return count_; }
  Index row(Index at) const { return first_ + at; }
  double weight(Index at) const { return weights_[at]; }
  auto log_totals() const { return Eigen::ArrayXd::Map(log_totals_, count_); }

  double log_likelihood() const {
    const auto weights = Eigen::ArrayXd::Map(weights_, count_);
    const double total = (weights * log_totals()).sum();
    // A row without weight may also be without density.
    return std::isnan(total) ? (weights > 0).select(weights * log_totals(), 0).sum() : total;
  }

 protected:
  // Calls visit() for each block of [begin, end) in turn.
  template <class Visit>
  void for_each_block(Index begin, Index end, const Visit& visit) {
    for (first_ = begin; first_ < end; first_ += kernel::gaussian_block) {
      checkpoint();
      count_ = std::min(kernel::gaussian_block, end - first_);
      for (Index at = 0; at < count_; ++at) weights_[at] = weights_of_[row(at)];
      std::fill(weights_ + count_, std::end(weights_), 0.0);
      visit();
    }
  }

  // Turns log-densities, [component][row], into parts of each row's weight.
  void share_out(Index components, double* values) {
    kernels().softmax(components, count_, weights_, values, log_totals_);
  }

 private:
  Weights weights_of_;
  Index first_ = 0, count_ = 0;
  alignas(64) double weights_[kernel::gaussian_block];
  alignas(64) double log_totals_[kernel::gaussian_block];
};

}  // namespace bosket
