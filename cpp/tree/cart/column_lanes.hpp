// Some columns of a node's rows side by side, for the kernels that take a column in each lane.
#pragma once

#include <cstring>

#include "kernels/cuts.hpp"
#include "tree/data/ranked_table.hpp"

namespace bosket {

class ColumnLanes {
 public:
  // Ranks of any width are read as four bytes, and masked.
  struct Lane {
    const std::byte* ranks;
    Index stride;
    Rank mask;  // zero for a column that is not wanted, which then looks constant
    const double* values;
  };

  // Of a sparse table, one column at a time.
  template <class IsWanted>
  void choose(const RankedTable& table, RowIds columns, const LabelStatistics& terms,
              IsWanted is_wanted) {
    static constexpr double constant = 0;
    lanes_.resize(columns.size());
    for (Lane* lane = lanes_.data(); const RowId column : columns) {
      const Ranks ranks = table.ranks(column, terms, unpacked_);
      *lane++ = is_wanted(table[column])
                    ? Lane{ranks.data, ranks.stride, UINT32_MAX >> (32 - 8 * ranks.bytes),
                           table[column].values.data()}
                    : Lane{ranks.data, 0, 0, &constant};
    }
  }

  const Lane& operator[](Index lane) const { return lanes_[lane]; }
  Index stride() const { return round_up(std::ssize(lanes_), kernel::column_batch); }

  // Rows of `stride` keys: key_of(lane, rank), and zeros after those.
  template <class Key, class KeyOf>
  const Key* gather(const LabelStatistics& terms, Buffer<Key>& storage, KeyOf key_of) const {
    const std::span lanes = lanes_;
    const Index width = stride();
    Key* keys = room_for(storage, terms.rows * width);
    for (Index at = 0, rows = terms.rows, per_row = terms.per_row; at < rows; ++at, keys += width) {
      const Index row = terms.samples[at * per_row].row;
      std::fill_n(keys + width - kernel::column_batch, kernel::column_batch, 0);
      for (Key* key = keys; const Lane& lane : lanes) {
        Rank word;
        std::memcpy(&word, lane.ranks + row * lane.stride, sizeof word);
        *key++ = key_of(lane, word & lane.mask);
      }
    }
    return storage.data();
  }

 private:
  Buffer<Lane> lanes_;
  Buffer<Rank> unpacked_;
};

}  // namespace bosket
