#pragma once

#include "runtime/parallel.hpp"

namespace bosket {

// Union-find by size, for one thread that replays a sequence of merges.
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

  // Merges in order of height jump about in memory. So a replay that has reached `step` prefetches
  // the links of later ones, and for nearer ones their parents and what it keeps `by_root`.
  [[gnu::always_inline]] void prefetch(const auto& merges, Index step,
                                       const RowId* by_root = nullptr) const {
    if (step + 32 >= std::ssize(merges)) return;
    for (const RowId item : {merges[step + 32].low, merges[step + 32].high})
      __builtin_prefetch(&links_[item]);
    for (const RowId item : {merges[step + 16].low, merges[step + 16].high}) {
      const RowId above = links_[item] < 0 ? item : links_[item];
      __builtin_prefetch(&links_[above]);
      if (by_root) __builtin_prefetch(by_root + above);
    }
  }

 private:
  Buffer<RowId> links_;  // the parent, or minus the size at a root
};

}  // namespace bosket
