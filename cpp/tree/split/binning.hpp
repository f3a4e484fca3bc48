#pragma once

#include "tree/data/ranked_table.hpp"

namespace bosket {

struct Binning {
  Index bins = 10;
  bool only_if_needed = false;  // a column with no more values than bins keeps them all
};

// The table with each numeric column cut into bins of about equal weight, by SPSS's rule. The value
// of a bin is the largest that `samples` have in it.
RankedTable binned(const RankedTable& table, Samples samples, Binning binning);

}  // namespace bosket
