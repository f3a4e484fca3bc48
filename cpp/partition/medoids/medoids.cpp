#include "partition/medoids/medoids.hpp"

#include "kernels/table.hpp"
#include "metric/tiles.hpp"

namespace bosket {
namespace {

using kernel::panel_width, kernel::panel_words;

double finite_cost(const CompensatedSum& cost) {
  if (std::isfinite(cost.value())) return cost.value();
  throw std::domain_error("The sum of the distances is not finite. Rescale X or sample_weight.");
}

}  // namespace

// Without a start, the rows belong to the first slot, at no cost and with nowhere else to go.
Medoids::Medoids(const Population& population, Bfloat16Matrix& bounds, RowIds start)
    : population_(population),
      bounds_(bounds),
      heaviest_(std::ranges::max(population.weights)),
      medoids_(start.begin(), start.end()),
      is_medoid_(candidates()),
      nearest_(candidates()),
      cache_(candidates()),
      offered_(candidates()) {
  parallel_each(candidates(), [&](Index position) { remember(position, {.distance = 0}); });
  if (start.empty()) return;
  for (const RowId medoid : start) is_medoid_[medoid] = true;
  search_again(row_range(0, candidates()));
  CompensatedSum cost;
  for (Index at = 0; at < candidates(); ++at)
    cost += population.weights[at] * nearest_[at].distance;
  cost_ = finite_cost(cost);
}

Buffer<RowId> Medoids::rows_at(RowIds positions) const {
  Buffer<RowId> rows(positions.size());
  std::ranges::transform(positions, rows.begin(), [&](RowId at) { return population_.rows[at]; });
  return rows;
}

void Medoids::add_vacancy() { medoids_.push_back(vacant); }

Label Medoids::first_open_slot() const {
  return static_cast<Label>(medoids_.back() == vacant ? size() - 1 : 0);
}

Medoids::LowerBounds Medoids::lower_bounds(Index panel) {
  checkpoint();
  // The losses of each slot, and then the gains.
  const Index gains = size() * panel_width;
  const auto filter = [&, bounds = bounds_.panel(panel)](Index begin, Index end) {
    std::vector<float> sums(gains + panel_width);
    kernels().filter_swaps(bounds + begin * panel_words, {&cache_[begin], std::size_t(end - begin)},
                           &sums[gains], sums.data());
    return sums;
  };
  const auto sums = parallel_reduce(candidates(), block(), filter, add_each);

  std::array<float, panel_width> losses;
  losses.fill(static_cast<float>(infinity));
  for (Index slot = first_open_slot(); slot < size(); ++slot) {
    const float* own = &sums[slot * panel_width];
    for (Index at = 0; at < panel_width; ++at)
      losses[at] = own[at] < losses[at] ? own[at] : losses[at];
  }
  // Each float32 sum has terms of one sign, so its error is relative but for underflow.
  const double rounding = gamma_n(2.0 * (block() + candidates() / block() + 8), float32_roundoff);
  LowerBounds lower_bounds;
  const double underflow =
      static_cast<double>(candidates()) * 0x1p-60;  // 2^-126 of a weight, times the limit
  for (Index at = 0; at < panel_width; ++at) {
    const Index candidate = panel * panel_width + at;
    const double change =
        losses[at] * (1 - rounding) - sums[gains + at] * (1 + rounding) - underflow;
    const double bound = cost_ * downward(7) + change / bounds_.scale() * heaviest_;
    lower_bounds[at] =
        candidate >= candidates() || is_medoid_[candidate] ? infinity : std::fmax(bound, 0);
  }
  return lower_bounds;
}

void Medoids::measure(RowId candidate, const std::uint32_t* panel, Index begin, Index end) {
  Buffer<RowId> positions(end - begin);
  Index count = 0;
  for (Index position = begin; position < end; ++position) {
    const double bound =
        kernel::bfloat16_at(panel + position * panel_words, candidate % panel_width);
    positions[count] = static_cast<RowId>(position);
    count += bound <= nearest_[position].second_distance * bounds_.scale();
    offered_[position] = infinity;
  }
  Buffer<double> distances(count);
  distances_to_one(population_.metric, rows_at(RowIds(positions).first(count)), population_.metric,
                   population_.rows[candidate], distances.data());
  for (Index at = 0; at < count; ++at) offered_[positions[at]] = distances[at];
}

Swap Medoids::price(RowId candidate) {
  checkpoint();
  // What the rows of each slot cost if their medoid stays, and then what they cost if it goes.
  const auto part = [&, panel = bounds_.panel(candidate / panel_width)](Index begin, Index end) {
    measure(candidate, panel, begin, end);
    std::vector<CompensatedSum> costs(2 * size());
    for (Index position = begin; position < end; ++position) {
      const TwoNearest& row = nearest_[position];
      const double weight = population_.weights[position];
      costs[row.target] += weight * std::min(offered_[position], row.distance);
      costs[size() + row.target] += weight * std::min(offered_[position], row.second_distance);
    }
    return costs;
  };
  const auto costs = parallel_reduce(candidates(), block(), part, add_each);
  priced_ = candidate;

  CompensatedSum if_all_stay;
  for (Index slot = 0; slot < size(); ++slot) if_all_stay += costs[slot];
  Swap best;
  for (Label slot = first_open_slot(); slot < size(); ++slot) {
    // What is taken away is no more than what is added, so nothing cancels.
    CompensatedSum total = if_all_stay;
    total += costs[size() + slot];
    const double cost = finite_cost(total -= costs[slot]);
    if (std::pair(cost, medoids_[slot]) < std::pair(best.cost, medoids_[best.slot])) {
      best = {cost, candidate, slot};
    }
  }
  return best;
}

void Medoids::apply(const Swap& swap) {
  if (priced_ != swap.candidate) price(swap.candidate);
  if (medoids_[swap.slot] != vacant) is_medoid_[medoids_[swap.slot]] = false;
  is_medoid_[medoids_[swap.slot] = swap.candidate] = true;
  cost_ = swap.cost;
  priced_ = vacant;

  parallel_blocks(candidates(), block(), [&](Index begin, Index end) {
    Buffer<RowId> stale;
    for (auto position = static_cast<RowId>(begin); position < end; ++position) {
      TwoNearest row = nearest_[position];
      if (row.target == swap.slot || row.second_target == swap.slot) {
        stale.push_back(position);
      } else if (offered_[position] < row.second_distance) {
        row.offer(swap.slot, offered_[position]);
        remember(position, row);
      }
    }
    search_again(stale);
  });
}

void Medoids::search_again(RowIds positions) {
  const auto found =
      two_nearest(population_.metric, rows_at(positions), population_.metric, rows_at(medoids_));
  for (Index at = 0; at < std::ssize(positions); ++at) remember(positions[at], found[at]);
}

void Medoids::remember(Index position, const TwoNearest& nearest) {
  const double above = nearest.distance * bounds_.scale() * upward(3, float32_roundoff);
  const double below = nearest.second_distance * bounds_.scale() * downward(3, float32_roundoff);
  nearest_[position] = nearest;
  cache_[position] = {
      .nearest = static_cast<float>(above > kernel::bfloat16_limit ? infinity : above),
      .second = static_cast<float>(std::min<double>(below, kernel::bfloat16_limit)),
      .weight = static_cast<float>(population_.weights[position] / heaviest_),
      .slot = nearest.target};
}

}  // namespace bosket
