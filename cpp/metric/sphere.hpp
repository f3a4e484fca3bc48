#pragma once

#include <algorithm>
#include <numbers>

#include "metric/metric.hpp"

namespace bosket {

// Great-circle distances between rows of latitude and longitude, by the haversine formula.
// Embedded as unit vectors in space, the poles and the date line are places like any other.
class SphereMetric final : public Metric, public Embedding {
 public:
  struct Units {
    double quarter_turn;
    double radius;
  };
  static constexpr Units unit_sphere{.quarter_turn = std::numbers::pi / 2, .radius = 1};
  // Degrees, and metres on a sphere of the Earth's mean radius (IUGG).
  static constexpr Units earth{.quarter_turn = 90, .radius = 6'371'008.8};

  SphereMetric(DenseRows table, Units units);

  Index size() const override { return table_.rows; }
  Signature signature() const override { return {0, units_.radius, 2}; }
  double distance(RowId row, const Metric& other, RowId column) const override;
  const Embedding* embedding() const override { return this; }

  Norm norm() const override { return Norm::l2; }
  Index dimensions() const override { return 3; }
  void embed(RowIds rows, double* out) const override;
  ReducedBounds reduced_bounds(double distance) const override;
  std::uint64_t fingerprint(RowId row) const override { return fingerprint_of(table_, row); }

 private:
  double radians(double angle) const { return angle * radians_per_unit_; }
  double within_half_turn(double angle) const;

  // In radians, float32 rounds a pole to just past it.
  double latitude(Index row) const {
    return std::clamp(table_(row, 0), -units_.quarter_turn, units_.quarter_turn);
  }
  double longitude(Index row) const { return within_half_turn(table_(row, 1)); }

  DenseRows table_;
  Units units_;
  double radians_per_unit_;
  Buffer<double> latitude_cosines_;
};

}  // namespace bosket
