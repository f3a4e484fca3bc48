// What all tree methods have in common, which is all that an ensemble needs to know of them.
#pragma once

#include <functional>
#include <stdexcept>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "tree/ranked_table.hpp"
#include "tree/tree.hpp"

namespace bosket {

// For each row and output, a class or else a number. The classes of all outputs are numbered in one
// sequence, and `width` counts them; for numbers it counts the outputs.
struct Target {
  const Label* classes = nullptr;
  const double* numbers = nullptr;
  Index outputs = 1;
  Index width = 0;
};

// The rows of positive weight_of(row), of which there must be one.
template <class WeightOf>
Buffer<Sample> samples_of(Index rows, const Target& target, WeightOf weight_of) {
  Buffer<Sample> samples(rows);
  Index count = 0;
  for (RowId row = 0; row < rows; ++row) {
    const double weight = weight_of(row);
    samples[count] = {row, target.classes ? target.classes[row * target.outputs] : 0, weight};
    count += weight > 0;
  }
  if (count == 0)
    throw std::invalid_argument(
        "A tree has no row of positive weight. Check class_weight, or raise max_samples.");
  samples.resize(count);
  return samples;
}

// A method with its options. There is at least one sample, and it may reorder them.
struct Learner {
  std::function<Tree(const RankedTable&, const Target&, Buffer<Sample>&, Random)> grow;
};

}  // namespace bosket
