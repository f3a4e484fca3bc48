// A place in the plane for each node of a graph, by the forces of LargeVis (Tang and others 2016)
// and UMAP (McInnes, Healy and Melville 2018): edges attract, and random pairs repel.
#pragma once

#include "base/random.hpp"
#include "runtime/buffer.hpp"

namespace bosket {

// Two coordinates for each node of a symmetric graph, from two that give the rough arrangement and
// may be noise. In an epoch, each node moves against the others' places of the epoch before, so the
// threads do not show in the result.
Buffer<float> lay_out(const SparseRows& graph, const double* start, Index epochs, Random random);

}  // namespace bosket
