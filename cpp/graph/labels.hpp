#pragma once

#include "runtime/parallel.hpp"

namespace bosket {

// Renumbers labels below `count` by their first appearance. Negative labels stay.
inline void number_by_first_row(std::span<Index> labels, Index count) {
  Buffer<Label> numbers(count, noise);
  Label next = 0;
  serial_each(std::ssize(labels), [&](Index row) {
    if (labels[row] < 0) return;
    Label& number = numbers[labels[row]];
    if (number == noise) number = next++;
    labels[row] = number;
  });
}

}  // namespace bosket
