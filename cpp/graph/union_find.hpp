#pragma once

#include "runtime/parallel.hpp"

namespace bosket {

// Disjoint sets with union by size, for one thread that replays a sequence of merges.
class UnionFind {
 public:
  explicit UnionFind(Index count) : links_(parallel_fill(count, -1)) {}

  RowId find(RowId item) {
    while (links_[item] >= 0) {
      const RowId parent = links_[item];
      if (links_[parent] < 0) return parent;
      item = links_[item] = links_[parent];
    }
    return item;
  }

  RowId size(RowId root) const { return -links_[root]; }

  // Of two different roots; returns the one that stays.
  RowId join(RowId a, RowId b) {
    if (size(a) < size(b)) std::swap(a, b);
    links_[a] += std::exchange(links_[b], a);
    return a;
  }

  // Merges in order of height jump about in memory, so a replay announces them this far ahead.
  static constexpr Index lookahead = 16;
  template <class Pair>
  void prefetch(const Pair& pair) const {
    __builtin_prefetch(&links_[pair.low]);
    __builtin_prefetch(&links_[pair.high]);
  }

 private:
  Buffer<RowId> links_;  // the parent, or minus the size at a root
};

}  // namespace bosket
