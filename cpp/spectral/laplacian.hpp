// The eigenproblem L u = lambda M u of a connected graph, where L = D - W and M is diagonal.
#pragma once

#include "base/rounding.hpp"
#include "graph/adjacency.hpp"
#include "spectral/block.hpp"

namespace bosket {

// The lowest pairs after the constant vector's.
struct Eigenpairs {
  Vector values;
  Matrix vectors;  // one to a column, orthonormal under M
  bool converged = true;
};

// The operator A = L + shift * M. The shift is tiny, and makes A definite even where the graph is
// connected only to within rounding.
class Laplacian {
 public:
  // The edges are symmetric, without loops. Without masses, M = D.
  Laplacian(Adjacency edges, Vector masses);

  // The Galerkin product P' A P, where P copies each group's value to its members.
  Laplacian coarsened(RowIds group_of) const;

  Index size() const { return edges_.nodes(); }
  const Adjacency& edges() const { return edges_; }
  const Vector& degrees() const { return degrees_; }
  const Vector& masses() const { return masses_; }
  double shift() const { return shift_; }

  // At least the largest eigenvalue.
  double norm() const { return 2 * (degrees_.array() / masses_.array()).maxCoeff(); }

  // Smaller eigenvalues than this are zero for all that float64 can tell.
  double resolution() const { return 64 * unit_roundoff * norm(); }

  void multiply(const Block& x, Block& out) const { apply(x, out, nullptr, nullptr); }
  void residual(const Block& x, const Block& b, Block& out) const {
    apply(x, out, b.data(), nullptr);
  }

  // A damped Jacobi sweep for A x = b, from x or from zero.
  void relax(const Block& x, const Block& b, Block& out) const {
    apply(x, out, b.data(), steps_.data());
  }
  void relax(const Block& b, Block& out) const;

  // By the dense solver, in cubic time. The values are those of L.
  Eigenpairs all_pairs() const;

 private:
  void set_shift(double shift);
  void apply(const Block& x, Block& out, const double* b, const double* steps) const;

  Adjacency edges_;
  Vector degrees_;
  Vector masses_;
  double shift_;
  Vector diagonal_;
  Vector steps_;
};

}  // namespace bosket
