#include "tree/cart/row_scan.hpp"

#include <bit>

#include "tree/split/entropy.hpp"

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

void RowScan::group(const CartNode& node, const Ranks& ranks, const Histogram& histogram) {
  const Rank* own = histogram.ranks;
  const Index count = histogram.count;
  Rank* table = room_for(bin_of_rank_, ranks.count);
  for (Rank bin = 0; bin < count; ++bin) table[own[bin]] = bin;
  // The two or three bins of a random cut hold many ranks.
  const auto bin_of = [=](Rank rank) -> Rank {
    return count > 3 ? table[rank] : (rank > own[0]) + (rank > own[1]);
  };
  RowId* positions = room_for(positions_, node.terms.rows);
  starts_ = ranks.visit([&, terms = node.terms](auto rank_of) {
    return counting_sort(
        terms.rows, histogram.count,
        [=](Index at) { return bin_of(rank_of(terms.samples[at * terms.per_row].row)); },
        [=](Index at, Index position) { positions[position] = static_cast<RowId>(at); });
  });
}

// Calls add(position) for the rows of one side as it grows, and rate(candidate) at each cut.
template <class Add, class Rate>
void RowScan::sweep(Index side, std::span<const Index> order, CutRange cuts, Add add, Rate rate) {
  const Index bins = std::ssize(starts_) - 1;
  for (Index step = 0; step < (side ? bins - 1 - cuts.begin : cuts.end); ++step) {
    const Index place = side ? bins - 1 - step : step, cut = place - side;
    const Index bin = order.empty() ? place : order[place];
    for (Index at = starts_[bin]; at < starts_[bin + 1]; ++at) {
      if (at % light_block == light_block - 1) checkpoint();
      add(positions_[at]);
    }
    if (cuts.begin <= cut && cut < cuts.end) rate(candidates_[cut - cuts.begin]);
  }
}

void RowScan::rate_medians(const CartNode& node, std::span<const Index> order, CutRange cuts,
                           int direction) {
  candidates_.assign(cuts.size(), {.gain = node.loss});
  for (const RankedTarget& target : node.targets) {
    for (const Index side : {0, 1}) {
      running_.reset(target.deviations);
      const auto add = [&](Index at) {
        running_.add(target.ranks[at],
                     node.terms.samples[at * node.terms.per_row + node.outputs].weight);
      };
      sweep(side, order, cuts, add, [&](Candidate& candidate) {
        candidate.gain -= running_.loss();
        if (direction) candidate.medians[side] = node.origin + running_.median();
      });
    }
  }
}

// A side's impurity times its weight is risk(the weight, the sum of term(each class's weight)).
template <class Term, class Risk>
void RowScan::rate_classes(const CartNode& node, std::span<const Index> order, CutRange cuts,
                           Term term, Risk risk) {
  double whole = 0;
  for (Index k = 0; k < node.measures; ++k) whole += term(node.totals[k]);
  candidates_.assign(cuts.size(), {.gain = risk(node.weight, whole)});
  for (const Index side : {0, 1}) {
    class_weights_.assign(node.measures, 0);
    double weight = 0, sum = 0;
    const auto add = [&](Index at) {
      const Sample& sample = node.terms.samples[at * node.terms.per_row];
      double& own = class_weights_[sample.label];
      sum += term(own + sample.weight) - term(own);
      own += sample.weight, weight += sample.weight;
    };
    sweep(side, order, cuts, add,
          [&](Candidate& candidate) { candidate.gain -= risk(weight, sum); });
  }
}

Cut RowScan::best_cut(const CartNode& node, Criterion criterion, std::span<const Index> order,
                      CutRange cuts, double incumbent, int direction) {
  if (cuts.size() == 0) return {};
  if (criterion == Criterion::absolute_error) {
    rate_medians(node, order, cuts, direction);
  } else if (criterion == Criterion::entropy) {
    rate_classes(
        node, order, cuts, [](double own) { return x_log_x(own); },
        [](double weight, double sum) { return x_log_x(weight) - sum; });
  } else {
    rate_classes(
        node, order, cuts, [](double own) { return own * own; },
        [](double weight, double sum) { return weight - sum / weight; });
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
