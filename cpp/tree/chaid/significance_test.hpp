// CHAID's tests of whether the target differs between groups of rows.
#pragma once

#include <vector>

#include "tree/chaid/chaid.hpp"

namespace bosket {

struct TestResult {
  double log_p = 0;
  double statistic = 0;
  double df = 0;
  double df_within = 0;
};

// Whether a logarithm of a p-value is below another by more than rounding.
inline bool clearly_below(double log_p, double other) {
  return log_p < other - 1e-9 * std::max(1.0, -other);
}

// What a group of rows is summed to, and the test on such sums.
//
// For classes: the frequency of each, and with case weights, the weight of each as well.
// For a number: the frequency, then the weighted sums of 1, d and d squared, where d is the
// deviation from the node's mean.
class SignificanceTest {
 public:
  SignificanceTest(const Target& target, const ChaidOptions& options)
      : classes_(target.classes ? target.width : 0),
        case_weighted_(!options.case_weights.uniform()),
        likelihood_ratio_(options.likelihood_ratio),
        scores_(options.scores) {}

  Index width() const { return classes_ ? classes_ * (1 + case_weighted_) : 4; }
  double frequency(const double* sums) const {
    return std::accumulate(sums, sums + std::max<Index>(classes_, 1), 0.0);
  }

  TestResult operator()(std::span<const double* const> groups) {
    return classes_ ? chi_square(groups) : analysis_of_variance(groups);
  }

 private:
  TestResult chi_square(std::span<const double* const> groups);
  TestResult row_effects(std::span<const double* const> groups) const;
  void fit_expected_counts(std::span<const double* const> groups);
  static TestResult analysis_of_variance(std::span<const double* const> groups);

  Index classes_ = 0;
  bool case_weighted_ = false;
  bool likelihood_ratio_ = false;
  std::span<const double> scores_;
  std::vector<double> group_totals_, class_totals_, expected_;
};

}  // namespace bosket
