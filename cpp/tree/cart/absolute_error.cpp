#include "tree/cart/absolute_error.hpp"

#include <bit>

namespace bosket {

void RunningMedian::reset(std::span<const double> values) {
  values_ = values;
  tree_.assign(std::bit_ceil(values.size()), {});
  total_ = {};
}

void RunningMedian::add(Rank rank, double weight) {
  const double sum = weight * values_[rank];
  total_.weight += weight, total_.sum += sum;
  for (std::size_t at = rank + 1; at < tree_.size(); at += at & -at) {
    tree_[at].weight += weight, tree_[at].sum += sum;
  }
}

std::pair<Index, RunningMedian::Sums> RunningMedian::reaching(double share) const {
  const double wanted = share * total_.weight;
  Index rank = 0;
  Sums before;
  for (Index step = std::ssize(tree_) / 2; step > 0; step /= 2) {
    const Sums& next = tree_[rank + step];
    const Index falls_short =
        before.weight + next.weight < wanted;  // a branch would be mispredicted
    before.weight += falls_short * next.weight, before.sum += falls_short * next.sum;
    rank += falls_short * step;
  }
  return {std::min(rank, std::ssize(values_) - 1), before};
}

double RunningMedian::loss() const {
  const auto [rank, before] = reaching(0.5);
  return total_.sum - 2 * before.sum - values_[rank] * (total_.weight - 2 * before.weight);
}

double RunningMedian::median() const {
  return values_[reaching(0.5 - tie_tolerance).first] / 2 +
         values_[reaching(0.5 + tie_tolerance).first] / 2;
}

void AbsoluteError::group(const CartNode& node, const Ranks& ranks, const Histogram& histogram) {
  Rank* bin_of = room_for(bin_of_rank_, ranks.count);
  for (Rank bin = 0; bin < histogram.count; ++bin) bin_of[histogram.ranks[bin]] = bin;
  RowId* positions = room_for(positions_, node.terms.rows);
  starts_ = ranks.visit([&, terms = node.terms](auto rank_of) {
    return counting_sort(
        terms.rows, histogram.count,
        [=](Index at) { return bin_of[rank_of(terms.samples[at * terms.per_row].row)]; },
        [=](Index at, Index position) { positions[position] = static_cast<RowId>(at); });
  });
}

Cut AbsoluteError::best_cut(const CartNode& node, std::span<const Index> order, CutRange cuts,
                            double incumbent, int direction) {
  if (cuts.size() == 0) return {};
  const Index bins = std::ssize(starts_) - 1;
  candidates_.assign(cuts.size(), {.gain = node.loss});
  for (const RankedTarget& target : node.targets) {
    for (const Index side : {0, 1}) {
      running_.reset(target.deviations);
      for (Index step = 0; step < (side ? bins - 1 - cuts.begin : cuts.end); ++step) {
        const Index place = side ? bins - 1 - step : step, cut = place - side;
        const Index bin = order.empty() ? place : order[place];
        for (Index at = starts_[bin]; at < starts_[bin + 1]; ++at) {
          if (at % light_block == light_block - 1) checkpoint();
          const Sample* terms = node.terms.samples + positions_[at] * node.terms.per_row;
          running_.add(target.ranks[positions_[at]], terms[node.outputs].weight);
        }
        if (cut < cuts.begin || cut >= cuts.end) continue;
        Candidate& candidate = candidates_[cut - cuts.begin];
        candidate.gain -= running_.loss();
        if (direction) candidate.medians[side] = node.origin + running_.median();
      }
    }
  }
  Cut best;
  for (Index cut = cuts.begin; const auto& [gain, medians] : candidates_) {
    if (gain > incumbent && (!direction || node.allows(direction, medians[0], medians[1]))) {
      best = {cut, gain};
      incumbent = gain + node.slack;
    }
    ++cut;
  }
  return best;
}

}  // namespace bosket
