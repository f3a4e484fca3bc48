// A set of medoids, and the price of changing it.
//
// With each row's nearest and second nearest medoid at hand, one pass over the rows prices a
// candidate against all k medoids (Schubert and Rousseeuw 2021). The price only rises with the
// distances, so the same pass over a Bfloat16Matrix gives a lower bound, for 64 candidates at
// once. The few candidates that their bound leaves a chance are priced exactly.
#pragma once

#include <array>
#include <vector>

#include "metric/two_nearest.hpp"
#include "partition/medoids/bfloat16_matrix.hpp"

namespace bosket {

// The rows of a metric that take part, with their positive weights. Candidates and medoids are
// positions in these lists, and several positions may stand for one row.
struct Population {
  const Metric& metric;
  Buffer<RowId> rows;
  std::vector<double> weights;

  Index size() const { return std::ssize(rows); }
};

// A candidate in place of the medoid in `slot`.
struct Swap {
  double cost = infinity;  // afterwards: the correctly rounded sum of weight times distance
  RowId candidate = 0;
  Label slot = 0;
};

class Medoids {
 public:
  // `bounds` are those of the population. Both must outlive the medoids.
  Medoids(const Population& population, Bfloat16Matrix& bounds, RowIds start);

  Index size() const { return std::ssize(medoids_); }
  Index candidates() const { return population_.size(); }
  double cost() const { return cost_; }
  const Buffer<RowId>& positions() const { return medoids_; }

  // True only if the candidate's row is a medoid's, so that no swap can gain by it.
  bool has_like(RowId candidate) const {
    return population_.rows[candidate] == population_.rows[medoids_[nearest_[candidate].target]];
  }

  // Adds a slot without a medoid. The next swap fills it.
  void add_vacancy();

  // No swap that brings in a candidate of this panel costs less than its bound. It is infinite for
  // a medoid, and past the last row.
  using LowerBounds = std::array<double, kernel::panel_width>;
  LowerBounds lower_bounds(Index panel);

  // The cheapest swap that brings the candidate in; of equally cheap ones, that which takes out
  // the medoid of the lowest position.
  Swap price(RowId candidate);

  void apply(const Swap& swap);

 private:
  static constexpr RowId vacant = -1;

  Buffer<RowId> rows_at(RowIds positions) const;
  Label first_open_slot() const;
  Index block() const { return std::max<Index>(1024, 8 * size()); }
  void measure(RowId candidate, const std::uint32_t* panel, Index begin, Index end);
  void search_again(RowIds positions);
  void remember(Index position, const TwoNearest& nearest);

  const Population& population_;
  Bfloat16Matrix& bounds_;
  double heaviest_;
  Buffer<RowId> medoids_;
  std::vector<bool> is_medoid_;
  double cost_ = 0;
  Buffer<TwoNearest> nearest_;
  Buffer<kernel::NearestMedoids> cache_;
  // From each row to the candidate priced last; infinite if beyond the row's second nearest medoid.
  Buffer<double> offered_;
  RowId priced_ = vacant;
};

}  // namespace bosket
