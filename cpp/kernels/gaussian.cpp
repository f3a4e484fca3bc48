#include "kernels/gaussian.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/elementary.hpp"

namespace bosket::kernel {
namespace {

using Doubles = Vec<double>;
constexpr int width = lanes<double>;

// Vectors of rows that go through a loop together.
constexpr int unroll = vector_registers / 8;
using Strip = Doubles[unroll];

// Subtracting first keeps every digit of rows that lie far from zero.
Doubles centred(const double* rows, const double* origin, Index dimension, int vector = 0) {
  return load(rows + dimension * gaussian_stride + vector * width) - origin[dimension];
}

// Adds the squares of the whitened coordinates [first, first + Count).
template <int Count>
void add_whitened(const double* rows, const Gaussian& gaussian, Index dimensions, Index first,
                  Strip& squares) {
  Strip whitened[Count] = {};
  const auto add_term = [&](Index dimension, int skipped) {
    const double* factors = gaussian.whitening + first * dimensions + dimension;
    unrolled<unroll>([&](int vector) {
      const Doubles offset = centred(rows, gaussian.mean, dimension, vector);
      unrolled<Count>([&](int at) {
        if (at < skipped) return;
        whitened[at][vector] =
            multiply_add(offset, splat(factors[at * dimensions]), whitened[at][vector]);
      });
    });
  };
  for (Index dimension = 0; dimension < first; ++dimension) add_term(dimension, 0);
  unrolled<Count>([&](int at) {
    add_term(first + at, at);
    unrolled<unroll>([&](int vector) {
      squares[vector] = multiply_add(whitened[at][vector], whitened[at][vector], squares[vector]);
    });
  });
}

// Those after the first `dimensions % 4`. Kept apart, this loop has the registers that it needs.
[[gnu::noinline, gnu::flatten]] void add_whitened_fours(const double* rows, Gaussian gaussian,
                                                        Index dimensions, Strip& squares) {
  for (Index first = dimensions % 4; first < dimensions; first += 4) {
    add_whitened<4>(rows, gaussian, dimensions, first, squares);
  }
}

// The squared Mahalanobis distances of a strip of rows.
void add_squares(const double* rows, const Gaussian& gaussian, Index dimensions, Strip& squares) {
  if (gaussian.diagonal) {
    for (Index at = 0; at < dimensions; ++at) {
      unrolled<unroll>([&](int vector) {
        const Doubles whitened = centred(rows, gaussian.mean, at, vector) * gaussian.whitening[at];
        squares[vector] = multiply_add(whitened, whitened, squares[vector]);
      });
    }
    return;
  }
  if (dimensions % 4 == 1) add_whitened<1>(rows, gaussian, dimensions, 0, squares);
  if (dimensions % 4 == 2) add_whitened<2>(rows, gaussian, dimensions, 0, squares);
  if (dimensions % 4 == 3) add_whitened<3>(rows, gaussian, dimensions, 0, squares);
  if (dimensions >= 4) add_whitened_fours(rows, gaussian, dimensions, squares);
}

// Few dimensions: all sums fit in registers.
template <int Dimensions>
[[gnu::flatten]] void add_few_moments(const GaussianBlock& block, const double* responsibilities,
                                      const MomentSums& sums) {
  Doubles mass = {}, first[Dimensions] = {}, second[Dimensions][Dimensions] = {};
  for (Index row = 0; row < block.count; row += width) {
    const Doubles value = load(responsibilities + row);
    Doubles offsets[Dimensions];
    mass += value;
    unrolled<Dimensions>([&](auto i) {
      offsets[i] = centred(block.panel + row, sums.origin, i);
      const Doubles weighted = value * offsets[i];
      first[i] += weighted;
      unrolled<i + 1>(
          [&](int j) { second[i][j] = multiply_add(weighted, offsets[j], second[i][j]); });
    });
  }
  *sums.mass += sum_lanes(mass);
  unrolled<Dimensions>([&](auto i) {
    sums.first[i] += sum_lanes(first[i]);
    unrolled<i + 1>([&](int j) { sums.second[i * column_run + j] += sum_lanes(second[i][j]); });
  });
}

// Some more dimensions: the sums of one row of the triangle fit.

[[gnu::flatten]] void add_some_moments(const GaussianBlock& block, const double* responsibilities,
                                       const MomentSums& sums) {
  const Index dimensions = block.table.columns, stride = round_up(dimensions, column_run);
  Doubles mass = {};
  for (Index row = 0; row < block.count; row += width) mass += load(responsibilities + row);
  *sums.mass += sum_lanes(mass);
  unrolled<most_unpacked>([&](auto i) {
    if (i >= dimensions) return;
    Doubles first = {}, second[i + 1] = {};
    for (Index row = 0; row < block.count; row += width) {
      const Doubles weighted =
          load(responsibilities + row) * centred(block.panel + row, sums.origin, i);
      first += weighted;
      unrolled<i + 1>([&](int j) {
        second[j] = multiply_add(weighted, centred(block.panel + row, sums.origin, j), second[j]);
      });
    }
    sums.first[i] += sum_lanes(first);
    unrolled<i + 1>([&](int j) { sums.second[i * stride + j] += sum_lanes(second[j]); });
  });
}

void add_diagonal_moments(const GaussianBlock& block, const double* responsibilities,
                          const MomentSums& sums) {
  Doubles mass = {};
  for (Index row = 0; row < block.count; row += width) mass += load(responsibilities + row);
  *sums.mass += sum_lanes(mass);
  for (Index dimension = 0; dimension < block.table.columns; ++dimension) {
    Doubles first[2] = {}, second[2] = {};
    for (Index row = 0; row < block.count; row += 2 * width) {
      unrolled<2>([&](int vector) {
        const Doubles offset = centred(block.panel + row, sums.origin, dimension, vector);
        const Doubles weighted = load(responsibilities + row + vector * width) * offset;
        first[vector] += weighted;
        second[vector] = multiply_add(weighted, offset, second[vector]);
      });
    }
    sums.first[dimension] += sum_lanes(first[0] + first[1]);
    sums.second[dimension] += sum_lanes(second[0] + second[1]);
  }
}

template <class T>
void pack_row(const T* __restrict row, const double* __restrict origin, Index dimensions,
              double root, double* __restrict packed, double* __restrict first) {
  for (Index column = 0; column < dimensions; ++column) {
    packed[column] = root * (row[column] - origin[column]);
    first[column] += root * packed[column];
  }
}

// Many dimensions: the rows that matter are packed, each times the root of its value, and that
// matrix is multiplied with itself.
void add_many_moments(const GaussianBlock& block, const double* responsibilities,
                      const MomentSums& sums, double* packed) {
  const Index dimensions = block.table.columns, stride = round_up(dimensions, column_run);
  Doubles mass = {}, largest = {};
  for (Index row = 0; row < block.count; row += width) {
    mass += load(responsibilities + row);
    largest = max(largest, load(responsibilities + row));
  }
  *sums.mass += sum_lanes(mass);
  double negligible = 0;
  unrolled<width>([&](int lane) { negligible = max(negligible, 0x1p-64 * largest[lane]); });

  std::int32_t kept[gaussian_block];
  Index count = 0;
  for (std::int32_t row = 0; row < block.count; ++row) {
    kept[count] = row;
    count += responsibilities[row] > negligible;
  }
  if (count == 0) return;
  block.table.values.visit([&](const auto* values) {
    for (Index at = 0; at < count; ++at) {
      pack_row(values + (block.first + kept[at]) * dimensions, sums.origin, dimensions,
               std::sqrt(responsibilities[kept[at]]), packed + at * stride, sums.first);
    }
  });

  for (Index top = 0; top < dimensions; top += column_run) {
    add_product({.rows = std::min(column_run, dimensions - top),
                 .depth = count,
                 .columns = top + column_run,
                 .left = packed + top,
                 .row_step = 1,
                 .depth_step = stride,
                 .right = packed,
                 .right_stride = stride,
                 .out = sums.second + top * stride,
                 .out_stride = stride});
  }
}

}  // namespace

void fill_panel(const GaussianBlock& block) {
  block.table.values.visit([&](const auto* values) {
    with_dimensions(block.table.columns, [&](auto dimensions) {
      const auto* rows = values + block.first * dimensions;
      for (Index row = 0; row < round_up(block.count, gaussian_run); ++row) {
        const auto* from = rows + std::min(row, block.count - 1) * dimensions;
        for (Index at = 0; at < dimensions; ++at)
          block.panel[at * gaussian_stride + row] = from[at];
      }
    });
  });
}

// Flattened, or some of the nested lambdas stay calls and their vectors go to memory.
[[gnu::flatten]] void log_densities(const GaussianBlock& block, const Gaussian& given,
                                    double* out) {
  const Gaussian gaussian = given;
  const Index count = block.count;
  with_dimensions(block.table.columns, [&, panel = block.panel](auto dimensions) {
    for (Index row = 0; row < count; row += unroll * width) {
      Strip squares = {};
      add_squares(panel + row, gaussian, dimensions, squares);
      unrolled<unroll>([&](int vector) {
        store(out + row + vector * width,
              multiply_add(squares[vector], splat(-0.5), splat(gaussian.log_scale)));
      });
    }
  });
}

[[gnu::flatten]] void softmax(Index components, Index count, const double* weights,
                              double* responsibilities, double* log_totals) {
  for (Index row = 0; row < count; row += unroll * width) {
    const auto for_each_component = [&](auto visit) {
      for (Index component = 0; component < components; ++component) {
        double* strip = responsibilities + component * gaussian_stride + row;
        unrolled<unroll>([&](int vector) { visit(strip + vector * width, vector); });
      }
    };
    Strip top, total = {}, factor;
    std::ranges::fill(top, splat(-infinity));
    for_each_component(
        [&](double* value, int vector) { top[vector] = max(load(value), top[vector]); });
    for_each_component([&](double* value, int vector) {
      const Doubles density = exp(load(value) - top[vector]);
      total[vector] += density;
      store(value, density);
    });
    unrolled<unroll>([&](int vector) {
      const Doubles sum = max(total[vector], splat(1.0));
      factor[vector] = load(weights + row + vector * width) / sum;
      store(log_totals + row + vector * width, top[vector] + log(sum));
    });
    for_each_component(
        [&](double* value, int vector) { store(value, load(value) * factor[vector]); });
  }
}

void add_moments(const GaussianBlock& block, const double* responsibilities, const MomentSums& sums,
                 double* scratch) {
  const Index dimensions = block.table.columns;
  if (sums.diagonal || dimensions == 1) return add_diagonal_moments(block, responsibilities, sums);
  if (scratch) return add_many_moments(block, responsibilities, sums, scratch);
  if (dimensions == 2) return add_few_moments<2>(block, responsibilities, sums);
  if (dimensions == 3) return add_few_moments<3>(block, responsibilities, sums);
  add_some_moments(block, responsibilities, sums);
}

}  // namespace bosket::kernel
