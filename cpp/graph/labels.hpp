#pragma once

#include "runtime/parallel.hpp"

namespace bosket {

// Renumbers labels below `bound` by their first appearance, and counts them. Negative labels stay.
template <class Labels>
Index number_by_first_row(Labels&& labels, Index bound) {
  Buffer<Label> numbers(bound, noise);
  Label next = 0;
  serial_each(std::ssize(labels), [&](Index row) {
    if (labels[row] < 0) return;
    Label& number = numbers[labels[row]];
    if (number == noise) number = next++;
    labels[row] = number;
  });
  return next;
}

}  // namespace bosket
