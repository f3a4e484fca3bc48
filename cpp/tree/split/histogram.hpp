// The first half of every split search: a node's rows, summed by the values of one column.
#pragma once

#include "kernels/table.hpp"
#include "tree/data/ranked_table.hpp"

namespace bosket {

// One bin for each value that occurs, with `width` sums. They ascend, with missing values last.
struct Histogram {
  const Rank* ranks = nullptr;
  const double* sums = nullptr;
  Index count = 0;
  Index width = 0;

  const double* operator[](Index bin) const { return sums + bin * width; }
  bool has_missing(const RankedColumn& column) const {
    return column.has_missing && count > 0 && ranks[count - 1] == column.missing();
  }
  Histogram known(const RankedColumn& column) const {
    return {ranks, sums, count - has_missing(column), width};
  }
};

class HistogramBuilder {
 public:
  // The histogram lasts until the next call.
  Histogram operator()(const RankedTable& table, Index column, const LabelStatistics& terms) {
    const Ranks ranks = table.ranks(column, terms, unpacked_);
    const bool is_dense = 1.0 * terms.rows / ranks.count >= tuning::dense_histogram;
    const Index most = is_dense ? ranks.count : terms.rows, words = divide_up(ranks.count, 64);
    if (std::ssize(seen_) < words) {
      seen_.resize(words, 0);
      in_use_.resize(divide_up(words, 64), 0);
      before_.resize(words);
    }
    const kernel::HistogramSpace space = {.ranks = room_for(ranks_, most),
                                          .sums = room_for(sums_, most * terms.width),
                                          .gathered = room_for(gathered_, is_dense ? 0 : most + 16),
                                          .seen = seen_.data(),
                                          .in_use = in_use_.data(),
                                          .before = before_.data()};
    const auto fill = [&](Index begin, Index end, double* sums) {
      kernels().fill_histogram(
          ranks, {terms.samples + begin * terms.per_row, end - begin, terms.per_row, terms.width},
          sums);
    };
    if (is_dense) parallel_sums(terms.rows, std::span(space.sums, most * terms.width), fill);
    const Index count = is_dense ? kernels().drop_empty_bins(most, terms.width, space)
                                 : kernels().sparse_histogram(
                                       ranks, terms, space,
                                       terms.rows < tuning::bitmap_histogram && terms.rows <= 64);
    return {space.ranks, space.sums, count, terms.width};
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
