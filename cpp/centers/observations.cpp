#include "centers/observations.hpp"

#include "kernels/table.hpp"

namespace bosket {

Observations::Observations(const Metric& metric, Weights row_weights)
    : weights(row_weights),
      metric_(metric),
      dense_(dynamic_cast<const DenseMetric*>(&metric)),
      sparse_(dynamic_cast<const SparseMetric*>(&metric)) {
  if ((!dense_ && !sparse_) || (formula().kind != Distance::sqeuclidean && !spherical())) {
    throw std::invalid_argument("Means need the squared Euclidean or the cosine metric.");
  }
}

Index Observations::row_cost() const {
  return dense_ ? dimensions() : sparse_->table().starts[size()] / size() + 1;
}

double Observations::scale(RowId row) const {
  if (dense_) return dense_->scale(row);
  return spherical() ? 1 / std::sqrt(sparse_->total(row)) : 1;
}

Matrix Observations::take(RowIds rows) const {
  Matrix centers = Matrix::Zero(std::ssize(rows), dimensions());
  if (dense_) {
    dense_->embed(rows, centers.data());
    return centers;
  }
  for (Index at = 0; at < centers.rows(); ++at) {
    const double factor = scale(rows[at]);
    sparse_->table().for_each(
        rows[at], [&](Index column, double value) { centers(at, column) = value * factor; });
  }
  return centers;
}

void Observations::accumulate(std::span<const kernel::RowTerm> terms, Matrix& high,
                              Matrix& low) const {
  if (dense_) return kernels().accumulate_rows(dense_->table(), terms, high.data(), low.data());
  for (const kernel::RowTerm& term : terms) {
    sparse_->table().for_each(term.row, [&](Index column, double value) {
      CompensatedSum::add_product(high(term.group, column), low(term.group, column), term.factor,
                                  value);
    });
  }
}

}  // namespace bosket
