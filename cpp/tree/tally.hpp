// The first half of every split search: a node's rows, summed by the values of one column.
#pragma once

#include "base/parallel.hpp"
#include "kernels/table.hpp"
#include "tree/ranked_table.hpp"

namespace bosket {

// One group for each value that occurs, with `width` sums. A tally gives them in ascending order,
// and the rows that lack a value last.
struct Groups {
  const Rank* ranks = nullptr;
  const double* sums = nullptr;
  Index count = 0;
  Index width = 0;

  const double* operator[](Index group) const { return sums + group * width; }
  bool has_missing(const RankedColumn& column) const {
    return column.has_missing && count > 0 && ranks[count - 1] == column.missing();
  }
  Groups known(const RankedColumn& column) const {
    return {ranks, sums, count - has_missing(column), width};
  }
};

// Grows a scratch buffer without copying or clearing it.
template <class T>
T* room_for(Buffer<T>& buffer, Index count) {
  if (std::ssize(buffer) < count) buffer = Buffer<T>(count + count / 4);
  return buffer.data();
}

class Tally {
 public:
  // The groups last until the next call.
  Groups operator()(const RankedTable& table, Index column, const Terms& terms) {
    const Ranks ranks = table.ranks(column, terms, unpacked_);
    const Index most = std::min(ranks.count, terms.rows), words = divide_up(ranks.count, 64);
    if (std::ssize(seen_) < words) {
      seen_.resize(words);
      in_use_.resize(divide_up(words, 64));
      before_.resize(words);
    }
    const kernel::TallySpace space = {.ranks = room_for(ranks_, most),
                                      .sums = room_for(sums_, most * terms.width),
                                      .gathered = room_for(gathered_, most),
                                      .seen = seen_.data(),
                                      .in_use = in_use_.data(),
                                      .before = before_.data()};
    return {space.ranks, space.sums, kernels().tally(ranks, terms, space), terms.width};
  }

 private:
  Buffer<Rank> unpacked_, ranks_, gathered_, before_;
  Buffer<double> sums_;
  std::vector<std::uint64_t> seen_, in_use_;
};

// Calls body(i, scratch) for each i of [0, columns): on several threads if the node repays them.
template <class Scratch, class Body>
void for_each_column(Index columns, Index rows, PerThread<Scratch>& scratch, const Body& body) {
  const auto run = [&](Index begin, Index end) {
    Scratch& own = scratch.local();
    for (Index i = begin; i < end; ++i) body(i, own);
  };
  constexpr Index overhead = 16, worth_a_task = 2048;  // in rows
  if (columns * (rows + overhead) < 2 * worth_a_task) return run(0, columns);
  parallel_blocks(columns, divide_up(worth_a_task, rows + overhead), run);
}

}  // namespace bosket
