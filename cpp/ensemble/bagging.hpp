// Trees grown side by side, each on rows drawn for it (Breiman 1996).
#pragma once

#include "runtime/sampling.hpp"
#include "tree/learner.hpp"

namespace bosket {

// How the rows of each member are drawn. Member i has the random stream i of `key`, which gives
// stream 0 to its rows, 1 to its tree, 2 to its columns and 3 to its permutation.
struct Bags {
  std::uint64_t key = 0;
  Index rows = 0;
  Index draws = 0;  // 0 gives every member all rows, with their weights
  bool replace = true;
  Weights weights;

  Random random(Index member, std::uint64_t purpose) const {
    return Random(key).stream(member).stream(purpose);
  }

  // In the order drawn. Without replacement they are no more than the rows of positive weight.
  Buffer<RowId> draw(Index member) const;

  // An order of `count` rows in which to shuffle a column.
  Buffer<RowId> shuffle(Index member, Index count) const {
    Random own = random(member, 3);
    return sample_distinct(count, count, own);
  }

  // How much each row counts for a member.
  Buffer<double> weights_of(Index member) const;
};

struct BaggingOptions {
  Index first_member = 0;
  Index members = 0;
  std::span<const RowId> columns;  // equally many for each member; none gives each all
  Weights factors;                 // by row, on top of how often it is drawn
  bool balance = false;            // weigh each member's classes equally
};

std::vector<Tree> grow_bagged(const Learner& learner, const RankedTable& table,
                              const Target& target, const Bags& bags,
                              const BaggingOptions& options);

// The columns of a member, in the order drawn.
Buffer<RowId> draw_columns(const Bags& bags, Index member, Index columns, Index count,
                           bool replace);

}  // namespace bosket
