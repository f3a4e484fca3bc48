// For branch and bound: an upper bound on the gain of a cut anywhere within a run of rows, by the
// class weights of the run alone.
#pragma once

#include <numbers>

#include "tree/split/entropy.hpp"
#include "tree/split/scan.hpp"

namespace bosket {

// Gains are decreases of impurity times weight: Gini's, or entropy in bits.
class GainBound {
 public:
  GainBound(std::span<const double> totals, bool entropy)
      : totals_(totals.data()),
        classes_(std::ssize(totals)),
        entropy_(entropy),
        weight_(sum_of(totals_, classes_)),
        whole_(impurity([&](Index k) { return totals_[k]; })) {}

  // `before` holds the rows on the left of the run. Any bound below `low_enough` will do.
  double operator()(const double* before, const double* run, double low_enough) const {
    const double first = by_excess(before, run);
    return first < low_enough ? first : std::min(first, by_sides(before, run));
  }

 private:
  // Gini's gain is a sum of squares: of how far each class on the left exceeds its share. Weighted
  // by the classes, that is chi-square, which entropy's gain in nats never exceeds. This is tight
  // where both sides are much heavier than the run.
  double by_excess(const double* before, const double* run) const {
    const double left = sum_of(before, classes_), added = sum_of(run, classes_);
    const double low = left / weight_, high = (left + added) / weight_;
    const double sides = std::min(low * (1 - low), high * (1 - high));
    if (!(sides > 0)) return infinity;
    double squares = 0;
    for (Index k = 0; k < classes_; ++k) {
      if (totals_[k] == 0) continue;
      const double share = totals_[k] / weight_, excess = before[k] - left * share;
      const double reach =
          std::max(excess + (1 - share) * run[k], share * (added - run[k]) - excess);
      squares += reach / (entropy_ ? totals_[k] * std::numbers::ln2 : weight_) * reach;
    }
    return squares / sides;
  }

  // The sides hold the rows before the run and those after it, and adding rows to a side never
  // lowers its impurity times its weight.
  double by_sides(const double* before, const double* run) const {
    return whole_ - impurity([=](Index k) { return before[k]; }) -
           impurity([&](Index k) { return std::max(totals_[k] - before[k] - run[k], 0.0); });
  }

  template <class WeightOf>
  double impurity(WeightOf weight_of) const {
    if (entropy_) return information(classes_, weight_of);
    double weight = 0, squares = 0;
    for (Index k = 0; k < classes_; ++k) {
      weight += weight_of(k);
      squares += weight_of(k) * weight_of(k);
    }
    return weight > 0 ? weight - squares / weight : 0;
  }

  const double* totals_;
  Index classes_;
  bool entropy_;
  double weight_;
  double whole_;
};

}  // namespace bosket
