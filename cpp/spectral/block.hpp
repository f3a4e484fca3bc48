// Blocks of vectors on a graph's nodes, and their products.
#pragma once

#include <initializer_list>

#include "linalg/matrix.hpp"
#include "runtime/parallel.hpp"

namespace bosket {

// A row for each node and a column for each vector. The width is a multiple of kernel::column_run.
class Block {
 public:
  Block(Index rows, Index width);  // of zeros

  Index rows() const { return rows_; }
  Index width() const { return width_; }
  double* data(Index row = 0) { return values_.data() + row * width_; }
  const double* data(Index row = 0) const { return values_.data() + row * width_; }

  using Row = Eigen::Array<double, 1, Eigen::Dynamic>;
  auto operator[](Index row) { return Row::MapAligned(data(row), width_); }
  auto operator[](Index row) const { return Row::MapAligned(data(row), width_); }

  // Calls visit(row) for each, in parallel.
  template <class Visit>
  void for_each_row(const Visit& visit) const {
    parallel_each(rows_, block_for(16 * width_), visit);
  }

  // The sum of term(row), which is a Row.
  template <class Term>
  Row sum_rows(const Term& term) const {
    const auto part = [&](Index begin, Index end) {
      Row sum = Row::Zero(width_);
      for (Index row = begin; row < end; ++row) sum += term(row);
      return sum;
    };
    return parallel_reduce(rows_, block_for(16 * width_), part, add_up);
  }

 private:
  Index rows_;
  Index width_;
  Buffer<double> values_;
};

// Blocks of one shape, side by side.
using Blocks = std::initializer_list<Block*>;

// left' diag(masses) right. Without masses, they are 1.
Matrix inner_products(Blocks left, const Block& right, const double* masses = nullptr);

// targets = sources * coefficients. A block may be both.
void combine(Blocks targets, Blocks sources, const Matrix& coefficients);

}  // namespace bosket
