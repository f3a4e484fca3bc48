#include "tree/chaid/significance_test.hpp"

#include "tree/chaid/log_tails.hpp"
#include "tree/chaid/row_effects.hpp"

namespace bosket {

TestResult SignificanceTest::chi_square(std::span<const double* const> groups) {
  const Index count = std::ssize(groups);
  group_totals_.resize(count);
  class_totals_.assign(classes_, 0);
  double total = 0;
  for (Index group = 0; group < count; ++group) {
    total += group_totals_[group] = frequency(groups[group]);
    for (Index k = 0; k < classes_; ++k) class_totals_[k] += groups[group][k];
  }
  const double df = (count - 1) * (classes_ - std::ranges::count(class_totals_, 0.0) - 1);
  if (df == 0) return {};

  if (case_weighted_) fit_expected_counts(groups);
  if (!scores_.empty()) return row_effects(groups);
  double statistic = 0;
  for (Index group = 0; group < count; ++group) {
    for (Index k = 0; k < classes_; ++k) {
      if (class_totals_[k] == 0) continue;
      const double seen = groups[group][k];
      const double expected = case_weighted_ ? expected_[group * classes_ + k]
                                             : group_totals_[group] * class_totals_[k] / total;
      const double excess = seen - expected;
      if (!likelihood_ratio_) {
        statistic += excess * excess / expected;
      } else {
        // The excesses sum to zero. Taking them off leaves terms that cannot cancel.
        statistic += 2 * ((seen > 0 ? seen * std::log1p(excess / expected) : 0) - excess);
      }
    }
  }
  return {.log_p = log_chi_square_tail(statistic, df), .statistic = statistic, .df = df};
}

TestResult SignificanceTest::row_effects(std::span<const double* const> groups) const {
  const Index count = std::ssize(groups),
              present = classes_ - std::ranges::count(class_totals_, 0.0);
  Matrix counts(count, present), expected(count, present);
  Vector scores(present);
  for (Index k = 0, column = 0; k < classes_; ++k) {
    if (class_totals_[k] == 0) continue;
    for (Index group = 0; group < count; ++group) {
      counts(group, column) = groups[group][k];
      expected(group, column) = case_weighted_ ? expected_[group * classes_ + k] : class_totals_[k];
    }
    scores[column++] = scores_[k];
  }
  const double statistic = row_effects_statistic(counts, expected, scores), df = count - 1.0;
  return {.log_p = log_chi_square_tail(statistic, df), .statistic = statistic, .df = df};
}

// Under case weights a cell expects a_i b_j over its mean weight. Iterative proportional fitting
// finds the a and b that give the observed totals. An empty cell has the table's mean weight.
void SignificanceTest::fit_expected_counts(std::span<const double* const> groups) {
  const Index count = std::ssize(groups);
  double rows = 0, weight = 0;
  for (const double* sums : groups) {
    rows += frequency(sums);
    weight += frequency(sums + classes_);
  }
  expected_.resize(count * classes_);
  const auto cell = [&](Index group, Index k) -> double& {
    return expected_[group * classes_ + k];
  };
  for (Index group = 0; group < count; ++group) {
    for (Index k = 0; k < classes_; ++k) {
      const double* sums = groups[group];
      cell(group, k) = sums[k] > 0 ? sums[k] / sums[classes_ + k] : rows / weight;
    }
  }
  double mismatch = infinity;
  for (int round = 0; round < 1000 && mismatch > 1e-14; ++round) {
    for (Index k = 0; k < classes_; ++k) {
      double total = 0;
      for (Index group = 0; group < count; ++group) total += cell(group, k);
      const double scale = total > 0 ? class_totals_[k] / total : 0;
      for (Index group = 0; group < count; ++group) cell(group, k) *= scale;
    }
    mismatch = 0;
    for (Index group = 0; group < count; ++group) {
      const double scale = group_totals_[group] / frequency(&cell(group, 0));
      for (Index k = 0; k < classes_; ++k) cell(group, k) *= scale;
      mismatch = std::max(mismatch, std::abs(scale - 1));
    }
  }
}

TestResult SignificanceTest::analysis_of_variance(std::span<const double* const> groups) {
  double rows = 0, weight = 0, sum = 0, squares = 0, within = 0, between = 0;
  for (const double* sums : groups) {
    rows += sums[0];
    weight += sums[1];
    sum += sums[2];
    squares += sums[3];
    within += sums[3] - sums[2] / sums[1] * sums[2];
  }
  for (const double* sums : groups) {
    const double distance = sums[2] / sums[1] - sum / weight;
    between += sums[1] * distance * distance;
  }
  TestResult result = {.df = std::ssize(groups) - 1.0, .df_within = rows - std::ssize(groups)};
  const double rounding = 1e-13 * squares;
  if (within <= rounding) {
    result.statistic = between > rounding ? infinity : 0;
  } else if (result.df > 0 && result.df_within > 0) {
    result.statistic = between / result.df / (within / result.df_within);
  }
  result.log_p = log_f_tail(result.statistic, result.df, result.df_within);
  return result;
}

}  // namespace bosket
