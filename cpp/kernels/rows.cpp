#include "kernels/rows.hpp"

#include <algorithm>
#include <bit>

#include "base/sum.hpp"
#include "kernels/simd.hpp"

namespace bosket::kernel {
namespace {

float squared_length(const float* row, Index columns) {
  float total = 0;
  Index column = 0;
  if (columns >= lanes<float>) {
    Vec<float> totals{};
    for (; column + lanes<float> <= columns; column += lanes<float>) {
      totals = multiply_add(load(row + column), load(row + column), totals);
    }
    total = sum_lanes(totals);
  }
  for (; column < columns; ++column) total += row[column] * row[column];
  return total;
}

// Adds sign * from to compensated sums, in ever narrower vectors: a short row fills no wide one.
template <int Lanes = lanes<double>, class T>
[[gnu::always_inline]] inline void add_row(const T* from, double sign, Index columns, double* highs,
                                           double* lows) {
  using Doubles = Vec<double, Lanes>;
  for (; columns >= Lanes; columns -= Lanes, from += Lanes, highs += Lanes, lows += Lanes) {
    Doubles high, low;
    std::memcpy(&high, highs, sizeof high);
    std::memcpy(&low, lows, sizeof low);
    CompensatedSum::add(high, low, sign * load_doubles<Lanes>(from));
    std::memcpy(highs, &high, sizeof high);
    std::memcpy(lows, &low, sizeof low);
  }
  if constexpr (Lanes > 2) return add_row<Lanes / 2>(from, sign, columns, highs, lows);
  if (columns) CompensatedSum::add(*highs, *lows, sign * *from);
}

}  // namespace

double largest_magnitude(Reals values, Index begin, Index end) {
  return values.visit([=]<class T>(const T* data) -> double {
    // Without the sign, bit patterns order as the numbers do, and NaN comes after infinity.
    using Bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
    Bits largest = 0;
    for (Index at = begin; at < end; ++at) {
      largest = std::max(largest, std::bit_cast<Bits>(data[at]) & std::numeric_limits<Bits>::max());
    }
    return std::bit_cast<T>(largest);
  });
}

Least least_sum(const double* values, const double* penalties, Index count) {
  // Finds the best run first, which needs no index in the inner loop.
  constexpr Index run = 8 * lanes<double>;
  Least best{infinity, 0, 0};
  Index at = 0;
  for (; at + run <= count; at += run) {
    Vec<double> least = splat(infinity);
    unrolled<8>([&](int v) {
      least = min(least,
                  load(values + at + v * lanes<double>) + load(penalties + at + v * lanes<double>));
    });
    if (!at_most(least, splat(best.value))) continue;
    if (const double value = least_lane(least)[0]; value < best.value) best = {value, at, 0};
    best.end = at + run;
  }
  while (at > 0 && values[best.index] + penalties[best.index] > best.value) ++best.index;
  for (; at < count; ++at) {
    const double value = values[at] + penalties[at];
    if (value < best.value) best = {value, at, 0};
    if (value == best.value) best.end = at + 1;
  }
  return best;
}

void gather_rows(const DenseRows& table, RowIds rows, double* out) {
  table.values.visit([&](const auto* data) {
    with_dimensions(table.columns, [&](auto columns) {
      for (const RowId row : rows) {
        const auto* from = data + Index{row} * columns;
        for (Index column = 0; column < columns; ++column) out[column] = from[column];
        out += columns;
      }
    });
  });
}

void gather_panel(const DenseRows& table, RowIds rows, double* out, Index stride) {
  constexpr int width = lanes<double>;
  const Index columns = table.columns, count = std::ssize(rows);
  table.values.visit([=]<class T>(const T* data) {
    for (Index first = 0; first < count; first += width) {
      const T* from[width];
      unrolled<width>(
          [&](int lane) { from[lane] = data + rows[std::min(first + lane, count - 1)] * columns; });
      Index column = 0;
      for (; column + width <= columns; column += width) {
        Vec<double> square[width];
        unrolled<width>([&](int lane) { square[lane] = load_doubles(from[lane] + column); });
        transpose(square);
        unrolled<width>([&](int at) { store(out + (column + at) * stride + first, square[at]); });
      }
      for (; column < columns; ++column) {
        unrolled<width>(
            [&](int lane) { out[column * stride + first + lane] = from[lane][column]; });
      }
    }
  });
}

void to_float32(const double* rows, Index count, Index dimensions, const double* origin,
                double scale, float* out, float* squared_lengths) {
  with_dimensions(dimensions, [&](auto columns) {
    for (Index row = 0; row < count; ++row, rows += columns, out += columns) {
      for (Index column = 0; column < columns; ++column) {
        const double value = (rows[column] - origin[column]) * scale;
        out[column] =
            static_cast<float>(min<double>(max<double>(value, -float32_limit), float32_limit));
      }
      squared_lengths[row] = squared_length(out, columns);
    }
  });
}

void accumulate_rows(const DenseRows& table, std::span<const RowTerm> terms, double* high,
                     double* low) {
  table.values.visit([&](const auto* data) {
    with_dimensions(table.columns, [&](auto columns) {
      for (const RowTerm& term : terms) prefetch_row(data + Index{term.row} * columns, columns);
      for (const auto [row, group, factor] : terms) {
        const auto* __restrict from = data + Index{row} * columns;
        double* __restrict highs = high + Index{group} * columns;
        double* __restrict lows = low + Index{group} * columns;
        // Rows without weights need no fused product, which the oldest processors only emulate.
        if (std::abs(factor) == 1) {
          add_row(from, factor, columns, highs, lows);
          continue;
        }
        for (Index column = 0; column < columns; ++column) {
          CompensatedSum::add_product(highs[column], lows[column], factor, from[column]);
        }
      }
    });
  });
}

}  // namespace bosket::kernel
