// The low end of the spectrum of any graph's Laplacian.
#pragma once

#include <variant>

#include "graph/adjacency.hpp"
#include "graph/edge.hpp"
#include "metric/metric.hpp"
#include "spectral/lobpcg.hpp"

namespace bosket {

// A symmetric matrix without negative entries. Its diagonal is ignored, and so are entries under
// 1e-250 of the largest, or under 1e-300.
using Affinities = std::variant<DenseRows, SparseRows>;

struct Spectrum : Eigenpairs {
  Index components;
  Index isolated;  // the components of one node that have the eigenvalue 1
};

// The `count` lowest solutions of L u = lambda M u, where M is D if `normalized` and otherwise I.
// An isolated node has a mass of 1. If `normalized` its eigenvalue is 1, the limit for a node whose
// edges fade; with 0 it would take a cluster from the rest.
//
// Each other component is solved alone. Their constant vectors come first, with an eigenvalue
// of exactly 0: the larger components first, and then that of the lower row.
Spectrum lowest_spectrum(const Affinities& affinities, bool normalized, Index count, Random random,
                         const SolverOptions& options);

// The shortest links that connect the graph's components, given the sorted minimum spanning tree of
// its nodes: contracting edges never brings a new one into that tree. Infinite links are left out.
Edges links_between_components(const Affinities& affinities, const Edges& spanning_tree);

}  // namespace bosket
