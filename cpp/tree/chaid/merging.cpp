#include "tree/chaid/merging.hpp"

#include "tree/chaid/log_tails.hpp"

namespace bosket {
namespace {

// A group goes by the number of its lowest category.
struct Pair {
  Index low, high;
};

// A partition of the categories.
struct Partition {
  std::vector<Index> groups;  // ascending
  std::vector<Index> owner;   // for each category, one that it was joined to, or itself
  std::vector<double> sums;
  Index width;

  const double* operator[](Index group) const { return &sums[group * width]; }

  void join(Pair pair) {
    for (Index at = 0; at < width; ++at) sums[pair.low * width + at] += (*this)[pair.high][at];
    owner[pair.high] = pair.low;
    std::erase(groups, pair.high);
  }
};

class Merger {
 public:
  Merger(const Histogram& categories, const RankedColumn& column, SignificanceTest& test,
         const ChaidOptions& options)
      : count_(categories.count),
        nominal_(column.type.nominal),
        floating_(!nominal_ && categories.has_missing(column) ? count_ - 1 : -1),
        test_(test),
        options_(options) {
    now_.owner.resize(count_);
    std::iota(now_.owner.begin(), now_.owner.end(), 0);
    now_.groups.assign(now_.owner.begin(), now_.owner.end() - (floating_ >= 0));
    now_.sums.assign(categories[0], categories[count_]);
    now_.width = categories.width;
  }

  Grouping run() {
    join_similar_groups();
    if (floating_ >= 0) place_missing();
    join_small_groups();

    Grouping grouping = {.result = test_of(now_), .log_multiplier = log_multiplier()};
    for (Index category = 0; category < count_; ++category) {
      const Index owner = now_.owner[category];
      const bool leads = owner == category;
      grouping.group_of.push_back(leads ? std::ssize(grouping.sizes) : grouping.group_of[owner]);
      if (leads) grouping.sizes.push_back(size_of(category));
    }
    return grouping;
  }

 private:
  double size_of(Index group) const { return test_.frequency(now_[group]); }

  double log_p(Index one, Index other) {
    const double* const pair[] = {now_[one], now_[other]};
    return test_(pair).log_p;
  }

  TestResult test_of(const Partition& partition) {
    std::vector<const double*> groups;
    for (const Index group : partition.groups) groups.push_back(partition[group]);
    return test_(groups);
  }

  // The first candidate whose log_p_of is the largest but for rounding.
  template <class LogP>
  static Index likeliest(std::span<const Index> candidates, LogP log_p_of) {
    double largest = -infinity;
    for (const Index each : candidates) largest = std::max(largest, log_p_of(each));
    return *std::ranges::find_if(
        candidates, [&](Index each) { return !clearly_below(log_p_of(each), largest); });
  }

  // The later groups that a group may join.
  std::span<const Index> partners_of(Index group) const {
    const std::span later(std::ranges::upper_bound(now_.groups, group), now_.groups.end());
    return nominal_ || later.empty() ? later : later.first(1);
  }

  // Each pair is tested once, and again when one of the two has changed. `best` holds the largest
  // value among a group's partners, so that a step seldom reads more than a row of the table.
  void join_similar_groups() {
    if (now_.groups.size() <= 2) return;
    Buffer<double> tested(nominal_ ? count_ * count_ : count_), best(count_);
    const auto cell = [&](Index low, Index high) -> double& {
      return tested[nominal_ ? low * count_ + high : low];
    };
    const auto refresh = [&](Index group, auto has_changed) {
      best[group] = -infinity;
      for (const Index partner : partners_of(group)) {
        if (has_changed(partner)) cell(group, partner) = log_p(group, partner);
        best[group] = std::max(best[group], cell(group, partner));
      }
    };
    const auto retest = [&](Index group) {
      if (count_ > 100) checkpoint();
      refresh(group, [](Index) { return true; });
    };
    for (const Index group : now_.groups) retest(group);

    Partition kept = options_.exhaustive ? now_ : Partition();
    double kept_log_p = options_.exhaustive ? test_of(now_).log_p : 0;
    while (now_.groups.size() > 2) {
      const Index low = likeliest(std::span(now_.groups).first(now_.groups.size() - 1),
                                  [&](Index group) { return best[group]; });
      const Index high = likeliest(partners_of(low), [&](Index other) { return cell(low, other); });
      if (!options_.exhaustive && cell(low, high) <= std::log(options_.alpha_merge)) break;
      now_.join({low, high});
      retest(low);
      for (const Index group : now_.groups) {
        if (group > high) break;
        if (group == low || (!nominal_ && partners_of(group).front() != low)) continue;
        const bool held_best = !nominal_ || cell(group, high) == best[group] ||
                               (group < low && cell(group, low) == best[group]);
        if (group < low) best[group] = std::max(best[group], cell(group, low) = log_p(group, low));
        if (held_best) refresh(group, [](Index) { return false; });
      }
      if (!options_.exhaustive) continue;
      if (const double whole = test_of(now_).log_p; clearly_below(whole, kept_log_p)) {
        kept = now_;
        kept_log_p = whole;
      }
    }
    if (options_.exhaustive) now_ = kept;
  }

  // Missing joins the group most like it, unless the table is more significant with it apart.
  void place_missing() {
    const Index host = likeliest(now_.groups, [&](Index group) { return log_p(group, floating_); });
    now_.groups.push_back(floating_);
    Partition joined = now_;
    joined.join({host, floating_});
    if (!clearly_below(test_of(now_).log_p, test_of(joined).log_p)) now_ = joined;
  }

  void join_small_groups() {
    while (now_.groups.size() > 1) {
      const std::vector<Index>& groups = now_.groups;
      Index place = 0;
      for (Index at = 1; at < std::ssize(groups); ++at) {
        if (size_of(groups[at]) < size_of(groups[place]) * (1 - tie_tolerance)) place = at;
      }
      const Index small = groups[place];
      if (size_of(small) >= options_.min_leaf_weight * (1 - tie_tolerance)) return;
      std::vector<Index> allowed;
      for (Index at = 0; at < std::ssize(groups); ++at) {
        const bool free = nominal_ || small == floating_ || groups[at] == floating_;
        if (at != place && (free || std::abs(at - place) == 1)) allowed.push_back(groups[at]);
      }
      if (count_ > 100) checkpoint();
      const Index partner = likeliest(allowed, [&](Index other) { return log_p(small, other); });
      now_.join({std::min(small, partner), std::max(small, partner)});
    }
  }

  // Bonferroni's multiplier counts the groupings that the search could have come to.
  double log_multiplier() const {
    const Index n = count_, groups = std::ssize(now_.groups);
    if (options_.exhaustive) return std::log(n * (n - 1.0) / 2 * (nominal_ ? n + 1 : 1));
    if (nominal_) return log_stirling(n, groups);
    if (floating_ < 0) return log_binomial(n - 1, groups - 1);
    return log_add(log_binomial(n - 2, groups - 2),
                   std::log(groups) + log_binomial(n - 2, groups - 1));
  }

  Index count_;
  bool nominal_;
  Index floating_;  // the missing category of an ordered predictor, or -1
  SignificanceTest& test_;
  const ChaidOptions& options_;
  Partition now_;
};

}  // namespace

Grouping merge_categories(const Histogram& categories, const RankedColumn& column,
                          SignificanceTest test, const ChaidOptions& options) {
  if (categories.count < 2) return {};
  Grouping grouping = Merger(categories, column, test, options).run();
  grouping.ranks.assign(categories.ranks, categories.ranks + categories.count);
  return grouping;
}

}  // namespace bosket
