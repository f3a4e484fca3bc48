#include "metric/gower.hpp"

#include <algorithm>

namespace bosket {
namespace {

// Without branches, so that a loop over pairs is vectorised.
inline void compare(GowerColumn column, double a, double b, double& total, double& weight) {
  const double apart = std::abs(a - b) / column.range;
  const bool counts = (apart == apart) & !(column.asymmetric & (a == 0) & (b == 0));
  total += counts ? column.weight * (apart < 1 ? apart : 1) : 0;
  weight += counts ? column.weight : 0;
}

}  // namespace

double GowerMetric::undefined(RowId row, const GowerMetric& other, RowId column) const {
  if (&other == this && row == column) return 0;
  if (lenient_) return std::numeric_limits<double>::quiet_NaN();
  bool copy = true;
  for (Index at = 0; at < table_.columns; ++at) {
    const double a = table_(row, at), b = other.table_(column, at);
    copy &= a == b || (std::isnan(a) && std::isnan(b));
  }
  return copy ? 0 : 1;
}

double GowerMetric::distance(RowId row, const Metric& other, RowId column) const {
  const auto& gower = static_cast<const GowerMetric&>(other);
  double total = 0, weight = 0;
  for (Index at = 0; at < table_.columns; ++at) {
    compare(columns_[at], table_(row, at), gower.table_(column, at), total, weight);
  }
  return weight > 0 ? total / weight : undefined(row, gower, column);
}

void GowerMetric::tile(const Tile& tile) const {
  const auto& other = static_cast<const GowerMetric&>(tile.other);
  const Index count = std::ssize(tile.columns);
  if (count == 1 && tile.stride == 1 &&
      tile.rows.size() > 1) {  // transposed, so that it fills the lanes
    return other.tile({tile.columns, *this, tile.rows, tile.out, std::ssize(tile.rows)});
  }

  Buffer<double> panel(table_.columns * count), weights(count);
  for (Index position = 0; position < count; ++position) {
    for (Index at = 0; at < table_.columns; ++at) {
      panel[at * count + position] = other.table_(tile.columns[position], at);
    }
  }
  double* totals = tile.out;
  for (const RowId row : tile.rows) {
    std::fill_n(totals, count, 0.0);
    std::ranges::fill(weights, 0);
    for (Index at = 0; at < table_.columns; ++at) {
      const GowerColumn column = columns_[at];
      const double own = table_(row, at), *others = &panel[at * count];
      for (Index position = 0; position < count; ++position) {
        compare(column, own, others[position], totals[position], weights[position]);
      }
    }
    for (Index position = 0; position < count; ++position) {
      totals[position] = weights[position] > 0 ? totals[position] / weights[position]
                                               : undefined(row, other, tile.columns[position]);
    }
    totals += tile.stride;
  }
}

}  // namespace bosket
