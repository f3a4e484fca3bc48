// A labelled set of rows, as the internal indices see it.
#pragma once

#include <vector>

#include "metric/tiles.hpp"
#include "runtime/sort.hpp"

namespace bosket {

class Clustering {
 public:
  // Labels run from 0 to count - 1 and each has weight; rows with a negative label take no part.
  // Members keep the order that they have in `rows`.
  Clustering(const Label* row_labels, Index count, Weights row_weights, RowIds rows)
      : labels(row_labels), weights(row_weights), members_(rows.size()), totals_(count) {
    const auto key_of = [&](Index at) { return labels[rows[at]] < 0 ? count : labels[rows[at]]; };
    starts_ = counting_sort(std::ssize(rows), count + 1, key_of,
                            [&](Index at, Index to) { members_[to] = rows[at]; });
    members_.resize(starts_[count]);
    for (const RowId row : members_) totals_[labels[row]] += weights[row];
  }

  Index count() const { return std::ssize(totals_); }
  RowIds members() const { return members_; }
  RowIds members(Index cluster) const {
    return members().subspan(starts_[cluster], starts_[cluster + 1] - starts_[cluster]);
  }
  double weight(Index cluster) const { return totals_[cluster].value(); }

  // Of the others in a row's cluster. A row of weight w stands for max(w, 1) individuals that share
  // its weight. So an integer weight equals repeating the row, and a lighter row is still one.
  double weight_beside(RowId row) const {
    return (CompensatedSum(totals_[labels[row]]) += -std::min(weights[row], 1.0)).value();
  }

  const Label* labels;
  Weights weights;

 private:
  Buffer<RowId> members_;
  std::vector<Index> starts_;
  std::vector<CompensatedSum> totals_;
};

}  // namespace bosket
