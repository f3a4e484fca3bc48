#pragma once

#include "graph/concurrent_union_find.hpp"
#include "neighbors/radius_search.hpp"

namespace bosket {

// Masks of members, by leaf.
struct Density {
  Buffer<Mask> cores;
  Buffer<Mask> accompanied;  // those with a neighbour other than themselves, cores apart
};

// Weighs each row's neighbourhood, but only until it reaches min_samples.
Density find_cores(const RadiusSearch& search, double min_samples, Weights weights);

// Joins, by position, the cores that a chain of cores within the search's radius connects.
ConcurrentUnionFind link_cores(const RadiusSearch& search, const Buffer<Mask>& cores);

}  // namespace bosket
