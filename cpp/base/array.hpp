// Views of the caller's arrays, and the integer types that index them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>

namespace bosket {

using Index = std::ptrdiff_t;

// A stored row number or label. Python refuses tables whose rows do not fit.
using RowId = std::int32_t;
using Label = std::int32_t;
using RowIds = std::span<const RowId>;

inline constexpr Label noise = -1;
inline constexpr double infinity = std::numeric_limits<double>::infinity();

constexpr Index divide_up(Index count, Index step) { return (count + step - 1) / step; }
constexpr Index round_up(Index count, Index step) { return divide_up(count, step) * step; }

// Calls body(number), as a compile-time constant for the numbers that matter most.
template <class Body>
auto with_small(Index number, Body body) {
  if (number == 1) return body(std::integral_constant<Index, 1>());
  if (number == 2) return body(std::integral_constant<Index, 2>());
  return body(number);
}

// float32 or float64 values, read as float64. Erasing the type here keeps float32 input uncopied
// without compiling each algorithm twice.
struct Reals {
  const void* data = nullptr;
  bool single = false;

  template <class Function>
  auto visit(Function function) const {
    return single ? function(static_cast<const float*>(data))
                  : function(static_cast<const double*>(data));
  }
  double operator[](Index at) const {
    return visit([at](const auto* values) -> double { return values[at]; });
  }
};

// A row-major table.
struct DenseRows {
  Reals values;
  Index rows = 0;
  Index columns = 0;

  double operator()(Index row, Index column) const { return values[row * columns + column]; }
};

// Compressed sparse rows, each with ascending and distinct column numbers.
struct SparseRows {
  const std::int64_t* starts = nullptr;
  const std::int32_t* indices = nullptr;
  Reals values;
  Index rows = 0;
  Index columns = 0;

  // Calls visit(column, value) for each stored entry of a row.
  template <class Visit>
  void for_each(Index row, Visit visit) const {
    values.visit([&](const auto* stored) {
      for (Index at = starts[row]; at < starts[row + 1]; ++at) visit(indices[at], stored[at]);
    });
  }
};

// Row weights, finite and not negative. Without an array every row weighs 1.
struct Weights {
  const double* values = nullptr;

  bool uniform() const { return values == nullptr; }
  double operator[](Index row) const { return values ? values[row] : 1.0; }
  double operator()(Index row) const { return (*this)[row]; }
};

}  // namespace bosket
