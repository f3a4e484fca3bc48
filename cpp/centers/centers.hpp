// Rows against a fixed set of centres.
#pragma once

#include <memory>

#include "centers/observations.hpp"

namespace bosket {

// Centres prepared for a search. Distances are squared Euclidean, or cosine.
class Centers {
 public:
  // Both arguments must outlive the result.
  static std::unique_ptr<Centers> prepare(const Observations& data, const Matrix& centers);
  virtual ~Centers() = default;

  // The nearest centre of each row; of equally near ones, the lowest.
  virtual Buffer<Label> nearest(RowIds rows) const = 0;

  // The metric's own formula.
  virtual double exact_distance(RowId row, Label center) const = 0;

  // These two are exact on dense rows. On sparse rows, where the formula would cost a step for
  // every column, they are within `sparse_tolerance` of it, relatively.
  static constexpr double sparse_tolerance = 0x1p-20;
  virtual void distances(RowIds rows, const Label* labels, double* out) const = 0;
  virtual void all_distances(double* out) const = 0;
};

// From each row to its centre; 0 for noise.
Buffer<double> distances_to(const Observations& data, const Centers& centers, const Label* labels);

// The weighted sum of the distances from the rows to their centres.
double inertia(const Observations& data, const Centers& centers, RowIds rows, const Label* labels);

}  // namespace bosket
