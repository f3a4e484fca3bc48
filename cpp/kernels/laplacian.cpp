#include "kernels/laplacian.hpp"

#include <algorithm>

#include "kernels/elementary.hpp"

namespace bosket::kernel {
namespace {

template <int Vectors>
void apply_to_run(const LaplacianRows& rows, Index node, Index column) {
  constexpr int width = lanes<double>;
  const Index own = node * rows.width + column;
  // Two sums to a vector, so that the additions of consecutive edges overlap.
  Vec<double> x[Vectors], even[Vectors], odd[Vectors] = {};
  unrolled<Vectors>([&](int at) {
    x[at] = load(rows.x + own + at * width);
    even[at] = rows.diagonal[node] * x[at];
  });
  const auto add = [&](Index edge, Vec<double>* sums) {
    const double* other = rows.x + rows.neighbors[edge] * rows.width + column;
    unrolled<Vectors>([&](int at) {
      sums[at] =
          multiply_add(splat(rows.weights[edge]), x[at] - load(other + at * width), sums[at]);
    });
  };
  Index edge = rows.starts[node];
  for (const Index end = rows.starts[node + 1]; edge + 1 < end; edge += 2) {
    add(edge, even);
    add(edge + 1, odd);
  }
  if (edge < rows.starts[node + 1]) add(edge, even);

  unrolled<Vectors>([&](int at) {
    Vec<double> value = even[at] + odd[at];
    if (rows.b) value = load(rows.b + own + at * width) - value;
    if (rows.steps) value = multiply_add(splat(rows.steps[node]), value, x[at]);
    store(rows.out + own + at * width, value);
  });
}

}  // namespace

[[gnu::flatten]] void apply_laplacian(const LaplacianRows& given, Index begin, Index end) {
  constexpr int run = column_run / lanes<double>, long_run = std::max(run, 2);
  const LaplacianRows rows = given;
  for (Index node = begin; node < end; ++node) {
    Index column = 0;
    for (; column + long_run * lanes<double> <= rows.width; column += long_run * lanes<double>) {
      apply_to_run<long_run>(rows, node, column);
    }
    if (column < rows.width) apply_to_run<run>(rows, node, column);
  }
}

void gaussian_affinities(std::span<double> distances, double gamma) {
  const auto affinity = [gamma](Vec<double> distance) { return exp(-gamma * distance * distance); };
  double *at = distances.data(), *const end = at + distances.size();
  for (; end - at >= lanes<double>; at += lanes<double>) store(at, affinity(load(at)));
  for (; at < end; ++at) *at = affinity(splat(*at))[0];
}

}  // namespace bosket::kernel
