// HiSC (Achtert, Böhm, Kriegel, Kröger, Müller-Gorman and Zimek 2006): an order of the rows in
// which those on one axis-parallel flat are consecutive, and lower flats lie within higher ones.
#pragma once

#include "runtime/buffer.hpp"

namespace bosket {

// By row and column, the mean squared difference between a row and its k nearest, itself included.
Buffer<double> neighborhood_variances(const DenseRows& table, Index k);

// By row, the distance at which it was reached. Row 0 comes first, at infinity.
struct HiscOrder {
  Buffer<Index> ordering;
  Buffer<double> dimensions;
  Buffer<double> distances;
};

// Prim's algorithm, in quadratic time and linear memory. Of equally near rows the lowest is next.
// `preferences` says, by row and column, where the neighbourhood is thin.
HiscOrder hisc_order(const DenseRows& table, const bool* preferences, double max_gap);

}  // namespace bosket
