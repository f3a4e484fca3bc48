#include "metric/sphere.hpp"

#include <stdexcept>

namespace bosket {

SphereMetric::SphereMetric(DenseRows table, Units units)
    : table_(table),
      units_(units),
      radians_per_unit_(std::numbers::pi / 2 / units.quarter_turn),
      latitude_cosines_(table.rows) {
  if (table.columns != 2) throw std::invalid_argument("Expected latitude and longitude.");
  parallel_each(table.rows, [&](Index row) {
    // Measured from the pole, so that it is exactly 0 there whatever the longitude.
    const double from_pole = units.quarter_turn - std::abs(latitude(row));
    latitude_cosines_[row] = std::sin(radians(from_pole));
  });
}

double SphereMetric::within_half_turn(double angle) const {
  const double half_turn = 2 * units_.quarter_turn;
  return std::abs(angle) <= half_turn ? angle : std::remainder(angle, 2 * half_turn);
}

double SphereMetric::distance(RowId row, const Metric& other, RowId column) const {
  const auto& sphere = static_cast<const SphereMetric&>(other);
  const double turn = longitude(row) - sphere.longitude(column);
  const double north = std::sin(radians(latitude(row) - sphere.latitude(column)) / 2);
  const double east = std::sin(radians(within_half_turn(turn)) / 2);
  const double haversine =
      north * north + latitude_cosines_[row] * sphere.latitude_cosines_[column] * (east * east);
  return 2 * units_.radius * std::asin(std::sqrt(std::min(haversine, 1.0)));
}

void SphereMetric::embed(RowIds rows, double* out) const {
  for (const RowId row : rows) {
    const double east = radians(longitude(row));
    *out++ = latitude_cosines_[row] * std::cos(east);
    *out++ = latitude_cosines_[row] * std::sin(east);
    *out++ = std::sin(radians(latitude(row)));
  }
}

ReducedBounds SphereMetric::reduced_bounds(double distance) const {
  const double chord = 2 * std::sin(std::min(distance / units_.radius, std::numbers::pi) / 2);
  return {reduce(Norm::l2, chord - chord_error), reduce(Norm::l2, chord + chord_error)};
}

}  // namespace bosket
