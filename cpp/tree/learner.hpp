// What all tree methods have in common, which is all that an ensemble needs to know of them.
#pragma once

#include <functional>
#include <stdexcept>

#include "base/random.hpp"
#include "tree/data/ranked_table.hpp"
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
  const auto sample_of = [&](RowId row) {
    return Sample{row, target.classes ? target.classes[row * target.outputs] : 0, weight_of(row)};
  };
  auto samples =
      parallel_select<Sample>(rows, [&](RowId row) { return weight_of(row) > 0; }, sample_of);
  if (!samples.empty()) return samples;
  throw std::invalid_argument(
      "A tree has no row of positive weight. Check class_weight, or raise max_samples.");
}

// What a thread needs for its histograms.
inline double histogram_bytes(const RankedTable& table, const Target& target) {
  return 20.0 * (target.width + 2) * table.most_values();
}

// A method with its options. There is at least one sample, and it may reorder them.
struct Learner {
  std::function<Tree(const RankedTable&, const Target&, Buffer<Sample>&, Random)> grow;
};

}  // namespace bosket
