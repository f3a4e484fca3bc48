#pragma once

#include "kernels/subspace.hpp"
#include "runtime/parallel.hpp"

namespace bosket {

// A copy of a table by column, in its own precision, so that a subspace costs only its columns.
class ColumnTable {
 public:
  explicit ColumnTable(const DenseRows& table)
      : columns_(table.columns),
        stride_(round_up(table.rows, kernel::column_padding)),
        single_(table.values.single),
        bytes_(columns_ * stride_ * (single_ ? sizeof(float) : sizeof(double))) {
    table.values.visit([&]<class T>(const T* values) {
      parallel_blocks(stride_, 512, [&](Index begin, Index end) {
        for (Index column = 0; column < columns_; ++column) {
          T* to = data<T>() + column * stride_;
          for (Index row = begin; row < end; ++row) {
            to[row] = row < table.rows ? values[row * columns_ + column] : 0;
          }
        }
      });
    });
  }

  Index stride() const { return stride_; }

  // `begin` is a multiple of kernel::column_padding.
  kernel::ColumnBlock block(Index begin, Index end) const {
    return {{bytes_.data(), single_}, stride_, begin, end - begin};
  }

  void copy_row(Index from, Index to) {
    Reals{bytes_.data(), single_}.visit([&]<class T>(const T*) {
      for (Index at = 0; at < columns_ * stride_; at += stride_) {
        data<T>()[at + to] = data<T>()[at + from];
      }
    });
  }

 private:
  template <class T>
  T* data() {
    return reinterpret_cast<T*>(bytes_.data());
  }

  Index columns_;
  Index stride_;
  bool single_;
  Buffer<std::byte> bytes_;
};

}  // namespace bosket
