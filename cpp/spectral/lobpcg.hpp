#pragma once

#include "base/random.hpp"
#include "spectral/laplacian.hpp"

namespace bosket {

struct SolverOptions {
  // The largest residual, relative to the scale of the eigenvalues that are sought.
  double tolerance;
  Index max_iter;
};

// The vectors in a block that finds `count` pairs: the constant, those, and some to spare.
Index block_width(Index count);

// The locally optimal block preconditioned conjugate gradient method (Knyazev 2001). A whole block
// moves at once, so a repeated eigenvalue is found as often as it occurs. The graph needs more than
// three times as many nodes as the block has vectors.
Eigenpairs lobpcg(const Laplacian& laplacian, Index count, Random random,
                  const SolverOptions& options);

}  // namespace bosket
