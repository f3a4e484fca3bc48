// The information in class weights.
#pragma once

#include <cmath>

#include "tree/split/histogram.hpp"

namespace bosket {

// x log2 x, and 0 for what is not positive. Weights are mostly small whole numbers.
inline double x_log_x(double x) {
  static const auto table = [] {
    std::vector<double> products(1 << 16);
    for (std::size_t i = 1; i < products.size(); ++i) products[i] = i * std::log2(i);
    return products;
  }();
  if (x <= 0) return 0;
  const auto whole = static_cast<int>(std::min<double>(x, table.size() - 1));
  return whole == x ? table[whole] : x * std::log2(x);
}

// The entropy in bits of the class weights weight_of(0) to weight_of(classes - 1), times their sum.
template <class WeightOf>
double information(Index classes, WeightOf weight_of) {
  double total = 0, parts = 0;
  for (Index k = 0; k < classes; ++k) {
    total += weight_of(k);
    parts += x_log_x(weight_of(k));
  }
  return x_log_x(total) - parts;
}

inline double information(const double* weights, Index classes) {
  return information(classes, [=](Index k) { return weights[k]; });
}

// The class weights of all bins together.
inline void pool(const Histogram& histogram, std::vector<double>& totals) {
  totals.assign(histogram.width, 0);
  if (histogram.width == 2) {  // in registers, where an addition need not wait for the last store
    double first = 0, second = 0;
    for (Index bin = 0; bin < histogram.count; ++bin) {
      first += histogram[bin][0];
      second += histogram[bin][1];
    }
    totals = {first, second};
    return;
  }
  for (Index bin = 0; bin < histogram.count; ++bin) {
    for (Index label = 0; label < histogram.width; ++label) totals[label] += histogram[bin][label];
  }
}

// The information gained by giving each bin a branch of its own.
inline double information_gained(const Histogram& histogram, const std::vector<double>& totals) {
  double gained = information(totals.data(), histogram.width);
  for (Index at = 0; at < histogram.count; ++at)
    gained -= information(histogram[at], histogram.width);
  return gained;
}

}  // namespace bosket
