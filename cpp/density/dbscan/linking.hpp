#pragma once

#include "graph/concurrent_union_find.hpp"
#include "neighbors/radius_search.hpp"

namespace bosket {

// Joins, by position, the cores that a chain of cores within the search's radius connects.
ConcurrentUnionFind link_cores(const RadiusSearch& search, const Buffer<Mask>& cores);

}  // namespace bosket
