#pragma once

#include <algorithm>

#include "runtime/buffer.hpp"

namespace bosket {

// A priority queue of the numbers below a count, least key first, whose keys can change.
template <class Key>
class IndexedHeap {
 public:
  struct Entry {
    Key key;
    RowId item;
  };

  explicit IndexedHeap(Index count) : positions_(count, absent) {}

  bool empty() const { return entries_.empty(); }
  const Entry& top() const { return entries_[0]; }

  // Adds the item, or changes its key.
  void set(RowId item, Key key) {
    if (positions_[item] == absent) {
      positions_[item] = static_cast<RowId>(entries_.size());
      entries_.emplace_back();
    }
    sift(positions_[item], {key, item});
  }

  void remove(RowId item) {
    const Index position = std::exchange(positions_[item], absent);
    if (position == absent) return;
    const Entry last = entries_.back();
    entries_.pop_back();
    if (position < std::ssize(entries_)) sift(position, last);
  }

 private:
  static constexpr RowId absent = -1;
  static constexpr Index arity = 4;  // half the levels of a binary heap, for the same cache lines

  void put(Index position, const Entry& entry) {
    entries_[position] = entry;
    positions_[entry.item] = static_cast<RowId>(position);
  }

  // Moves a hole up or down until the entry fits in it.
  void sift(Index hole, Entry entry) {
    for (Index parent; hole > 0 && entry.key < entries_[parent = (hole - 1) / arity].key;) {
      put(std::exchange(hole, parent), entries_[parent]);
    }
    for (Index first; (first = arity * hole + 1) < std::ssize(entries_);) {
      Index least = first;
      for (Index child = first + 1; child < std::min(first + arity, std::ssize(entries_));
           ++child) {
        if (entries_[child].key < entries_[least].key) least = child;
      }
      if (!(entries_[least].key < entry.key)) break;
      put(std::exchange(hole, least), entries_[least]);
    }
    put(hole, entry);
  }

  Buffer<Entry> entries_;
  Buffer<RowId> positions_;
};

}  // namespace bosket
