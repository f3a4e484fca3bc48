// The pairs that can matter to OPTICS.
//
// Call the level of two points the weight at which the mutual reachability spanning tree joins
// them. If their distance exceeds their level, the tree has a path between them on which every step
// is more reachable than the direct one. Some step of that path leaves the rows taken so far, so
// the direct pair is never the least, nor even tied for it. What remains is each point's
// neighbourhood up to its core distance, and the edges of all the minimum spanning trees.
#pragma once

#include <optional>

#include "graph/adjacency.hpp"
#include "graph/spanning_tree.hpp"

namespace bosket {

// The pairs whose distance is at most their level and `max_eps`; nothing if they are too many.
// They go by position in the index, each in both directions.
std::optional<Adjacency> pairs_within_level(const NeighborIndex& index, Edges tree, double max_eps,
                                            Index max_edges);

}  // namespace bosket
