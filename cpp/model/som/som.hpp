// Self-organising maps (Kohonen 2001). Every sum has a fixed order and nothing is fused, since
// neurons may coincide to within rounding and a twin must pick the same winner.
#pragma once

#include "centers/observations.hpp"

namespace bosket {

// Neurons are numbered row by row, and neighbours are 1 apart. On a hexagonal lattice the odd rows
// are shifted right by a half.
struct Lattice {
  Index rows;
  Index columns;
  bool hexagonal;

  Index size() const { return rows * columns; }
};

// One epoch for each width of the neighbourhood: every neuron becomes the mean of all rows, each
// weighted by how near its winner is on the lattice.
Matrix train_batch(const Observations& data, const Lattice& lattice, Matrix neurons,
                   std::span<const double> widths);

// After a weight t of rows, the rate and the width's excess over `last_width` have fallen to
// 1 / (1 + t / half_life) of what they were.
struct OnlineSchedule {
  double rate;
  double first_width;
  double last_width;
  double half_life;
  double seen;  // t before the first row
};

// Each row in turn pulls its winner and the neurons around it. A row of weight w pulls w times.
Matrix train_online(const Observations& data, const Lattice& lattice, const Matrix& neurons,
                    OnlineSchedule schedule);

// Three rows: the weighted mean, and the first two principal axes, each as long as the standard
// deviation along it. An axis is zero if the rows have too few dimensions for it.
//
// It takes a fixed number of steps of orthogonal iteration, with correctly rounded sums. Axes of
// nearly equal spread may stay mixed, which does no harm to a start.
Matrix principal_plane(const Observations& data, Random random);

}  // namespace bosket
