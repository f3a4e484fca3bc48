#include "bindings/lifetime.hpp"
#include "bindings/runtime.hpp"
#include "metric/dense.hpp"
#include "metric/gower.hpp"
#include "metric/precomputed.hpp"
#include "metric/sparse.hpp"
#include "metric/tiles.hpp"

namespace bosket {
namespace {

// A Python function of two rows.
class CallableMetric final : public Metric {
 public:
  CallableMetric(py::list rows, py::function function)
      : size_(std::ssize(rows)), rows_(std::move(rows)), function_(std::move(function)) {}

  Index size() const override { return size_; }
  double distance(RowId row, const Metric& other, RowId column) const override {
    const WithGil held;
    // A compiled function would not notice Ctrl-C itself.
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    const py::list& others = static_cast<const CallableMetric&>(other).rows_;
    const double value = py::float_(call_python(function_, rows_[row], others[column]));
    // One less a similarity can come out below zero by rounding.
    if (value >= -1e-6 && (value <= 1e154 || value == infinity)) return std::max(value, 0.0);
    throw py::value_error(py::str("The metric returned {} for a pair with row {}, but a distance "
                                  "must be 0 or more, and small enough to square.")
                              .format(value, row));
  }

  void tile(const Tile& tile) const override {
    const WithGil held;
    Metric::tile(tile);
  }

 private:
  Index size_;
  py::list rows_;
  py::function function_;
};

Formula formula_of(const std::string& name, double p) {
  static const std::unordered_map<std::string, Distance> kinds = {
      {"euclidean", Distance::euclidean},
      {"sqeuclidean", Distance::sqeuclidean},
      {"manhattan", Distance::manhattan},
      {"chebyshev", Distance::chebyshev},
      {"minkowski", Distance::minkowski},
      {"cosine", Distance::cosine},
      {"hamming", Distance::hamming},
      {"jaccard", Distance::jaccard},
      {"dice", Distance::dice},
      {"canberra", Distance::canberra},
      {"braycurtis", Distance::braycurtis},
      {"jensenshannon", Distance::jensenshannon},
      {"haversine", Distance::haversine},
      {"geographic", Distance::geographic}};
  return {kinds.at(name), p};
}

SparseRows sparse_rows_of(const Array<std::int64_t>& starts, const Array<std::int32_t>& indices,
                          const py::array& values, Index columns) {
  return {starts.data(), indices.data(), reals_of(values), starts.size() - 1, columns};
}

using Owned = std::unique_ptr<Metric>;

Owned of_dense(DenseRows rows, const std::string& name, double p) {
  require(rows.columns > 0, "Expected the metric's columns.");
  return dense_metric(rows, formula_of(name, p));
}

Owned of_sparse(const SparseRows& rows, const std::string& name, double p) {
  return std::make_unique<SparseMetric>(rows, formula_of(name, p));
}

Owned of_matrix(DenseRows matrix, const Array<RowId>& own_columns) {
  return std::make_unique<PrecomputedMetric>(matrix, span_of(own_columns));
}

Owned of_condensed(const py::array& distances, Index rows) {
  require(distances.size() == rows * (rows - 1) / 2, "Expected one distance for each pair.");
  return std::make_unique<CondensedMetric>(reals_of(distances), rows);
}

Owned of_callable(py::list rows, py::function function) {
  return std::make_unique<CallableMetric>(std::move(rows), std::move(function));
}

Owned gower_metric(DenseRows rows, const Array<double>& weights, const Array<double>& ranges,
                   const Array<bool>& asymmetric, bool lenient) {
  std::vector<GowerColumn> columns;
  for (Index at = 0; at < rows.columns; ++at) {
    columns.push_back({weights.at(at), ranges.at(at), asymmetric.at(at)});
  }
  return std::make_unique<GowerMetric>(rows, std::move(columns), lenient);
}

py::array distances(const Metric& rows, const Metric& columns) {
  require(rows.accepts(columns), "The two sets of rows do not match.");
  Array<double> out({rows.size(), columns.size()});
  compute([&, data = out.mutable_data()] { pairwise_distances(rows, columns, data); });
  return out;
}

Matrix whitened(DenseRows rows, const Array<double>& origin, const Array<double>& transform) {
  const Matrix matrix = matrix_of(transform, rows.columns);
  require(origin.size() == rows.columns && matrix.rows() == rows.columns,
          "Expected an origin and a square matrix for the columns.");
  return whiten(rows, span_of(origin), matrix);
}

auto asymmetry(DenseRows matrix, double tolerance) {
  require(matrix.rows == matrix.columns, "Expected a square matrix.");
  return find_asymmetry(matrix, tolerance);
}

}  // namespace

// A view keeps the arrays that it reads alive.
void bind_metric(py::module_& module) {
  py::class_<SparseRows>(module, "SparseRows")
      .def(py::init(&sparse_rows_of), "starts"_a.noconvert(), "indices"_a.noconvert(), "values"_a,
           "columns"_a, py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 4>());
  py::class_<Metric>(module, "Metric").def("__len__", &Metric::size);

  module.def("dense_metric", of_dense, "table"_a, "name"_a, "p"_a, ResultKeeps<1>(), computes);
  module.def("sparse_metric", of_sparse, "table"_a, "name"_a, "p"_a, ResultKeeps<1>(), computes);
  module.def("precomputed_metric", of_matrix, "matrix"_a, "own_columns"_a.noconvert(),
             ResultKeeps<1>(), ResultKeeps<2>(), computes);
  module.def("condensed_metric", of_condensed, "distances"_a, "rows"_a, ResultKeeps<1>());
  module.def("gower_metric", gower_metric, "table"_a, "weights"_a, "ranges"_a, "asymmetric"_a,
             "lenient"_a, ResultKeeps<1>());
  module.def("callable_metric", of_callable, "rows"_a, "function"_a);
  module.def("pairwise_distances", distances, "rows"_a, "columns"_a);
  module.def("whiten", whitened, "table"_a, "origin"_a, "transform"_a, computes);
  module.def("find_asymmetry", asymmetry, "matrix"_a, "tolerance"_a, computes);
}

}  // namespace bosket
