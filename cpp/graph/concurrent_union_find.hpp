#pragma once

#include <atomic>

#include "runtime/parallel.hpp"

namespace bosket {

// A union-find structure, whose disjoint sets many threads may join at once. A set's root is its
// lowest member, so the outcome does not depend on the order of the joins.
class ConcurrentUnionFind {
 public:
  explicit ConcurrentUnionFind(Index count) : parents_(row_range(0, count)) {}

  RowId find(RowId item) {
    for (RowId above; (above = parent(item).load(relaxed)) != item;) {
      const RowId higher = parent(above).load(relaxed);
      // Path halving. Any ancestor is a valid parent, so a race here loses only a shortcut.
      if (higher != above) parent(item).store(higher, relaxed);
      item = higher;
    }
    return item;
  }

  // Whether the two were apart.
  bool join(RowId a, RowId b) {
    while ((a = find(a)) != (b = find(b))) {
      if (a < b) std::swap(a, b);
      if (RowId expected = a; parent(a).compare_exchange_weak(expected, b, relaxed)) return true;
    }
    return false;
  }

  // The root of the set that holds most of a small sample. A search for links between sets can
  // spare it, as the others find it (Sutton, Ben-Nun and Barak 2018).
  RowId commonest(std::vector<RowId> sample) {
    for (RowId& item : sample) item = find(item);
    return std::ranges::max(sample, {}, [&](RowId set) { return std::ranges::count(sample, set); });
  }

  // A cheaper join of two roots, lower <= item, for sets that no other thread can reach yet.
  void attach(RowId item, RowId lower) { parents_[item] = lower; }

 private:
  static constexpr auto relaxed = std::memory_order_relaxed;
  std::atomic_ref<RowId> parent(RowId item) { return std::atomic_ref(parents_[item]); }

  Buffer<RowId> parents_;
};

}  // namespace bosket
