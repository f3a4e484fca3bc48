// Comparisons between two leaves of a tree, each of at most 64 points.
//
// They work on reduced distances: the sum of squares for l2, and the distance itself otherwise.
#pragma once

#include "kernels/distance_tile.hpp"

namespace bosket::kernel {

enum class Norm { l1, l2, maximum };

// The members of a leaf that take part.
template <class T>
struct LeafPoints {
  Panel<T> panel;
  Mask members;
};

// The points whose reduced distance to the box is at most their own bound (64 are readable).
Mask near_box(Norm norm, Index dimensions, LeafPoints<double> points, const double* bounds,
              const double* low, const double* high);

template <class T>
struct LeafScan {
  Norm norm;
  Index dimensions;
  LeafPoints<T> queries;
  LeafPoints<T> targets;
  const T* bounds;       // by query
  Mask* near;            // out, by query: the targets within its bound
  T* reduced = nullptr;  // optional out, 64 to a query: the reduced distances
  T inner = 0;
  Mask* sure = nullptr;  // optional out, by query: the targets within `inner`
};

// Both return the queries that have a near target. scan_leaf has the bits of the scalar formula;
// scan_float32 may fuse.
Mask scan_leaf(const LeafScan<double>& scan);
Mask scan_float32(const LeafScan<float>& scan);

// For each point of a leaf, the k-th least of its reduced distances within the leaf, as scan_leaf
// gives them. k is at most `count` and at most most_ranks; 64 values of `out` are writable.
inline constexpr Index most_ranks = 16;
void kth_in_leaf(Norm norm, Index dimensions, Panel<double> points, Index count, Index k,
                 double* out);

// A query's nearest so far, in order. A key has the row above the position, and is stored as the
// normal float64 with those bits, since that compares alike and on every instruction set.
struct Ranking {
  static constexpr std::uint64_t normal = std::uint64_t{1} << 52;
  static constexpr double key_of(std::uint64_t row, std::uint64_t position) {
    return std::bit_cast<double>(normal + (row << 31 | position));
  }
  constexpr RowId row(Index rank) const { return static_cast<RowId>(bits(rank) >> 31); }
  constexpr RowId position(Index rank) const { return bits(rank) & INT32_MAX; }
  constexpr std::uint64_t bits(Index rank) const {
    return std::bit_cast<std::uint64_t>(keys[rank]) - normal;
  }

  alignas(64) double distances[most_ranks];
  double keys[most_ranks];
};

// The pairs that `scan_leaf` has found.
struct NearPairs {
  Mask queries;
  const Mask* near;
  const double* reduced;
  bool takes_root;  // or the reduced distance is the distance
  const RowId* target_rows;
  RowId first_position;
};

// Keeps at least the first k ranks of each query right, without a branch on the distances.
void insert_nearest(const NearPairs& pairs, Index k, Ranking* rankings);

}  // namespace bosket::kernel
