#pragma once

#include <cmath>
#include <optional>
#include <unordered_map>

#include "base/random.hpp"
#include "runtime/parallel.hpp"

namespace bosket {

// Draws rows in proportion to mass(row), which is not negative. It keeps one total for each block
// of rows, so a change of mass costs only its block.
template <class Mass>
class WeightedSampler {
 public:
  WeightedSampler(Index size, Index block, Mass mass)
      : size_(size), block_(block), mass_(mass), totals_(divide_up(size, block)) {
    parallel_each(std::ssize(totals_), divide_up(light_block, block),
                  [&](Index at) { recount(at * block_); });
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
    const double target = std::min(random.uniform() * total(), std::nextafter(total(), 0));
    const Index block = std::ranges::upper_bound(running_, target) - running_.begin();
    double running = block > 0 ? running_[block - 1] : 0;
    Index drawn = 0;
    for (Index row = block * block_;
         running <= target && row < std::min((block + 1) * block_, size_); ++row) {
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
    if (!weights.uniform()) sampler_.emplace(size, /*block=*/8, weights);
  }

  Buffer<RowId> draw(Index count, Random& random) {
    Buffer<RowId> rows(count);
    if (sampler_) sampler_->total();  // brought up to date before threads read it
    parallel_each(count, light_block / 4, [&](Index at) {
      Random own = random.after(at);
      rows[at] = sampler_ ? sampler_->draw(own) : static_cast<RowId>(own.below(size_));
    });
    random = random.after(count);
    return rows;
  }

 private:
  Index size_;
  std::optional<WeightedSampler<Weights>> sampler_;
};

// `count` distinct numbers of [0, population): the first steps of a Fisher-Yates shuffle.
inline Buffer<RowId> sample_distinct(Index population, Index count, Random& random) {
  Buffer<RowId> drawn = row_range(0, 16 * count >= population ? population : count);
  std::unordered_map<RowId, RowId> beyond;  // of a large population, only what has been displaced
  serial_each(count, [&](Index step) {
    const auto chosen = static_cast<RowId>(step + random.below(population - step));
    std::swap(drawn[step], chosen < std::ssize(drawn)
                               ? drawn[chosen]
                               : beyond.try_emplace(chosen, chosen).first->second);
  });
  drawn.resize(count);
  return drawn;
}

// Distinct rows, drawn in proportion to their weights. If too few have any, they repeat.
inline Buffer<RowId> random_rows(Index size, Weights weights, Index count, Random random) {
  Buffer<std::uint8_t> drawn(size, false);
  WeightedSampler sampler(size, static_cast<Index>(std::sqrt(size)),
                          [&](Index row) { return drawn[row] ? 0 : weights[row]; });
  Buffer<RowId> rows;
  while (std::ssize(rows) < count && sampler.total() > 0) {
    checkpoint();
    rows.push_back(sampler.draw(random));
    drawn[rows.back()] = true;
    sampler.recount(rows.back());
  }
  for (Index at = 0; std::ssize(rows) < count; ++at) rows.push_back(RowId{rows[at]});
  return rows;
}

}  // namespace bosket
