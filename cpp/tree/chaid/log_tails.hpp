// Natural logarithms of p-values. A few thousand rows take the values themselves below 1e-308.
#pragma once

#include "base/array.hpp"

namespace bosket {

double log_chi_square_tail(double statistic, double df);
double log_f_tail(double statistic, double df_between, double df_within);

// The ways to choose k of n things, and to part n things into k groups.
double log_binomial(Index n, Index k);
double log_stirling(Index n, Index k);

// The logarithm of exp(a) + exp(b).
double log_add(double a, double b);

}  // namespace bosket
