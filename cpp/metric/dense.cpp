#include "metric/dense.hpp"

#include "kernels/table.hpp"
#include "metric/binary.hpp"
#include "metric/sphere.hpp"

namespace bosket {
namespace {

// The largest number whose rounded square root is at most `length`.
double largest_square(double length) {
  if (length == infinity) return infinity;
  double square = length * length;
  while (std::sqrt(square) > length) square = std::nextafter(square, 0);
  for (double next; std::sqrt(next = std::nextafter(square, infinity)) <= length;) square = next;
  return square;
}

}  // namespace

DenseMetric::DenseMetric(DenseRows table, Formula formula) : table_(table), formula_(formula) {
  if (formula.kind != Distance::cosine) return;
  squares_.resize(table.rows);
  parallel_blocks(table.rows, round_up(block_for(table.columns), 8), [&](Index begin, Index end) {
    const Buffer<RowId> rows = row_range(begin, end);
    kernels().pair_distances(Distance::dot, {table, rows, table, rows}, &squares_[begin]);
  });
  for (Index row = 0; row < table.rows; ++row) require_direction(squares_[row], row);
}

double DenseMetric::distance(RowId row, const Metric& other, RowId column) const {
  const Index columns = table_.columns;
  return table_.values.visit([&](const auto* own) {
    return static_cast<const DenseMetric&>(other).table_.values.visit([&](const auto* others) {
      return formula_(
          columns, [a = own + row * columns, b = others + column * columns, columns](auto visit) {
            for (Index at = 0; at < columns; ++at) visit(a[at], b[at]);
          });
    });
  });
}

void DenseMetric::pairs(RowIds rows, const DenseMetric& other, RowIds columns, double* out) const {
  const bool cosine = formula_.kind == Distance::cosine;
  kernels().pair_distances(formula_.kind, {table_, rows, other.table_, columns}, out);
  for (std::size_t at = 0; cosine && at < rows.size(); ++at) {
    out[at] = cosine_distance(out[at], squares_[rows[at]],
                              other.squares_[columns[columns.size() > 1 ? at : 0]]);
  }
}

void DenseMetric::tile(const Tile& tile) const {
  if (formula_.kind == Distance::minkowski || formula_.kind == Distance::jensenshannon) {
    return Metric::tile(tile);
  }
  const auto& other = static_cast<const DenseMetric&>(tile.other);
  const Index dimensions = table_.columns, count = std::ssize(tile.columns);
  if (count == 1 && tile.stride == 1 && formula_.kind != Distance::braycurtis)
    return pairs(tile.rows, other, tile.columns, tile.out);
  if (const Index fitting = std::max<Index>((1 << 22) / dimensions, 8); count > fitting) {
    for (Index first = 0; first < count; first += fitting) {  // very wide rows, in less memory
      Tile part = tile;
      part.columns = tile.columns.subspan(first, std::min(fitting, count - first));
      part.out += first;
      DenseMetric::tile(part);
    }
    return;
  }
  const Index stride = round_up(count, 8) | 8;  // no power of two, or coordinates evict each other
  const Index strip = std::clamp<Index>(2048 / dimensions / 8 * 8, 8, 256);

  // The columns by coordinate, then their squared lengths, a strip of rows and theirs.
  Buffer<double> scratch((stride + strip) * (dimensions + 1));
  double* panel = scratch.data();
  double* column_squares = panel + stride * dimensions;
  double* rows = column_squares + stride;
  double* row_squares = rows + strip * dimensions;
  kernels().gather_panel(other.table_, tile.columns, panel, stride);
  for (Index at = 0; !squares_.empty() && at < stride; ++at) {
    column_squares[at] = at < count ? other.squares_[tile.columns[at]] : 1;
  }

  for (Index first = 0; first < std::ssize(tile.rows); first += strip) {
    const RowIds part = tile.rows.subspan(first, std::min(strip, std::ssize(tile.rows) - first));
    if (dimensions > light_block) checkpoint();
    kernels().gather_rows(table_, part, rows);
    if (!squares_.empty()) {
      std::ranges::transform(part, row_squares, [&](RowId row) { return squares_[row]; });
    }
    kernels().distance_tile({.kind = tile.for_sums && formula_.kind == Distance::euclidean
                                         ? Distance::fused_euclidean
                                         : formula_.kind,
                             .dimensions = dimensions,
                             .rows = rows,
                             .row_count = std::ssize(part),
                             .columns = {panel, stride},
                             .column_count = count,
                             .out = tile.out + first * tile.stride,
                             .out_stride = tile.stride,
                             .row_squares = row_squares,
                             .column_squares = column_squares});
  }
}

const Embedding* DenseMetric::embedding() const {
  using enum Distance;
  const Distance kind = formula_.kind;
  return kind == hamming || kind == canberra || kind == braycurtis || kind == jensenshannon
             ? nullptr
             : this;
}

// A general Minkowski distance is bracketed by the nearest of the three norms.
Norm DenseMetric::norm() const {
  const bool general = formula_.kind == Distance::minkowski;
  if (formula_.kind == Distance::manhattan || (general && formula_.p < 4.0 / 3)) return Norm::l1;
  if (formula_.kind == Distance::chebyshev || (general && formula_.p > 4)) return Norm::maximum;
  return Norm::l2;
}

void DenseMetric::embed(RowIds rows, double* out) const {
  kernels().gather_rows(table_, rows, out);
  if (squares_.empty()) return;
  for (const RowId row : rows) {
    const double factor = scale(row);
    for (Index column = 0; column < table_.columns; ++column) *out++ *= factor;
  }
}

ReducedBounds DenseMetric::reduced_bounds(double distance) const {
  const double rounding = embedding_error(table_.columns);
  if (formula_.kind == Distance::cosine) {
    // Between unit vectors, |a - b|^2 = 2 (1 - cos).
    return {2 * distance - rounding, 2 * distance + rounding};
  }
  if (formula_.kind == Distance::minkowski) {
    // Hölder's inequality: in d dimensions, the q-norm over the p-norm lies between 1 and
    // d^(1/q - 1/p).
    const double inverse_q = norm() == Norm::l1 ? 1 : norm() == Norm::l2 ? 0.5 : 0;
    const double ratio = std::pow(static_cast<double>(table_.columns), inverse_q - 1 / formula_.p);
    const double margin = rounding * std::max(1.0, 1 / formula_.p);

    return {reduce(norm(), distance * std::min(ratio, 1.0) * (1 - margin)) - underflow_error,
            reduce(norm(), distance * std::max(ratio, 1.0) * (1 + margin)) + underflow_error};
  }
  const double edge = formula_.kind == Distance::euclidean ? largest_square(distance) : distance;
  return {edge, edge};
}

Embedding::Fit DenseMetric::fit() const {
  if (formula_.kind == Distance::cosine || formula_.kind == Distance::minkowski) return Fit::loose;
  return formula_.kind == Distance::euclidean ? Fit::root : Fit::equal;
}

std::unique_ptr<Metric> dense_metric(DenseRows table, Formula formula) {
  switch (formula.kind) {
    case Distance::jaccard:
    case Distance::dice:
    case Distance::hamming:
      return std::make_unique<BinaryMetric>(table, formula.kind);
    case Distance::haversine:
      return std::make_unique<SphereMetric>(table, SphereMetric::unit_sphere);
    case Distance::geographic:
      return std::make_unique<SphereMetric>(table, SphereMetric::earth);
    default:
      return std::make_unique<DenseMetric>(table, formula);
  }
}

}  // namespace bosket
