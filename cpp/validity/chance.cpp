#include <cmath>

#include "validity/indices.hpp"

namespace bosket {
namespace {

// The mean of x ln(total x / (a b)) where x is hypergeometric. The probabilities follow from each
// other by ratios, outwards from the mode, until they vanish; so no factorial is needed.
double expected_cell(double a, double b, double total) {
  const double mode = std::floor((a + 1) * (b + 1) / (total + 2));
  double mass = 0, sum = 0;
  const auto count = [&](double x, double probability) {
    mass += probability;
    if (x > 0) sum += probability * x * std::log(total / a * (x / b));
  };
  const auto step_up = [&](double x) {
    return (a - x) * (b - x) / ((x + 1) * (total - a - b + x + 1));
  };
  for (double x = mode, probability = 1; probability > 0x1p-80; probability *= step_up(x++)) {
    count(x, probability);
  }
  for (double x = mode, probability = 1;
       x > std::max(a + b - total, 0.0) && probability > 0x1p-80;) {
    probability /= step_up(--x);
    count(x, probability);
  }
  return sum / mass;
}

}  // namespace

double expected_mutual_information(const Margin& rows, const Margin& columns, Index total) {
  const std::vector<std::pair<double, double>> down(rows.begin(), rows.end()),
      across(columns.begin(), columns.end());
  const double sum = parallel_sum(down.size() * across.size(), 16, [&](Index at) {
    const auto a = down[at / across.size()], b = across[at % across.size()];
    return a.second * b.second * expected_cell(a.first, b.first, total);
  });
  return sum / static_cast<double>(total);
}

}  // namespace bosket
