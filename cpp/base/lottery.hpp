#pragma once

#include <cmath>
#include <optional>

#include "base/parallel.hpp"
#include "base/random.hpp"

namespace bosket {

// Draws rows in proportion to mass(row), which is not negative. It keeps one total for each block
// of rows, so a change of mass costs only its block.
template <class Mass>
class Lottery {
 public:
  Lottery(Index size, Index block, Mass mass)
      : size_(size), block_(block), mass_(mass), totals_(divide_up(size, block)) {
    parallel_blocks(std::ssize(totals_), divide_up(light_block, block),
                    [&](Index begin, Index end) {
                      for (Index at = begin; at < end; ++at) recount(at * block_);
                    });
  }

  // After a change in the block that holds `row`. Threads may recount different blocks at once.
  void recount(Index row) {
    const Index first = row / block_ * block_, end = std::min(first + block_, size_);
    double total = 0;
    for (Index at = first; at < end; ++at) total += mass_(at);
    totals_[first / block_] = total;
    stale_.store(true, std::memory_order_relaxed);
  }

  double total() {
    if (stale_.load(std::memory_order_relaxed)) {
      stale_ = false;
      running_.resize(totals_.size());
      std::partial_sum(totals_.begin(), totals_.end(), running_.begin());
    }
    return running_.back();
  }

  // The first row at which the running mass exceeds a uniform share of the total, which must be
  // positive. Whatever the rounding, that row has mass.
  RowId draw(Random& random) {
    const double ticket = std::min(random.uniform() * total(), std::nextafter(total(), 0));
    const Index block = std::ranges::upper_bound(running_, ticket) - running_.begin();
    double running = block > 0 ? running_[block - 1] : 0;
    Index drawn = 0;
    for (Index row = block * block_;
         running <= ticket && row < std::min((block + 1) * block_, size_); ++row) {
      if (mass_(row) > 0) drawn = row;
      running += mass_(row);
    }
    return static_cast<RowId>(drawn);
  }

 private:
  Index size_;
  Index block_;
  Mass mass_;
  std::vector<double> totals_;
  std::vector<double> running_;
  std::atomic<bool> stale_ = true;
};

// Rows drawn with replacement, in proportion to their weights.
class RowSampler {
 public:
  RowSampler(Index size, Weights weights) : size_(size) {
    if (!weights.uniform()) lottery_.emplace(size, /*block=*/8, WeightOf{weights});
  }

  Buffer<RowId> draw(Index count, Random& random) {
    Buffer<RowId> rows(count);
    serial_each(count, [&](Index at) {
      rows[at] = lottery_ ? lottery_->draw(random) : static_cast<RowId>(random.below(size_));
    });
    return rows;
  }

 private:
  struct WeightOf {
    Weights weights;
    double operator()(Index row) const { return weights[row]; }
  };

  Index size_;
  std::optional<Lottery<WeightOf>> lottery_;
};

}  // namespace bosket
