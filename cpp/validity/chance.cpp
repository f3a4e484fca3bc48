#include <cmath>

#include "runtime/parallel.hpp"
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

double expected_mutual_information(std::span<const SizeClass> rows,
                                   std::span<const SizeClass> columns, Index total) {
  const Index width = std::ssize(columns);
  const double sum = parallel_sum(std::ssize(rows) * width, 16, [&](Index at) {
    const SizeClass a = rows[at / width], b = columns[at % width];
    return static_cast<double>(a.count) * b.count * expected_cell(a.size, b.size, total);
  });
  return sum / static_cast<double>(total);
}

}  // namespace bosket
