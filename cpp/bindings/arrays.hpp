// NumPy arrays to views, and results to NumPy arrays, without copying.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>

#include "linalg/matrix.hpp"

namespace bosket {

namespace py = pybind11;
using namespace py::literals;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;
using OptionalWeights = std::optional<Array<double>>;

// Python has validated the values. These checks guard the memory that the core is about to read.
inline void require(bool condition, const char* what) {
  if (!condition) throw py::value_error(what);
}

inline Reals reals_of(const py::array& values) {
  const bool single = values.dtype().equal(py::dtype::of<float>());
  require(single || values.dtype().equal(py::dtype::of<double>()), "Expected float32 or float64.");
  require(values.flags() & py::array::c_style, "Expected a C-contiguous array.");
  return {.data = values.data(), .single = single};
}

inline DenseRows dense_rows_of(const py::array& table) {
  require(table.ndim() == 2, "Expected a table of two dimensions.");
  return {.values = reals_of(table), .rows = table.shape(0), .columns = table.shape(1)};
}

template <class T>
std::span<const T> span_of(const Array<T>& values) {
  return {values.data(), static_cast<std::size_t>(values.size())};
}

inline Weights weights_of(const OptionalWeights& weights, Index rows) {
  if (!weights) return {};
  require(weights->size() == rows, "Expected one weight for each row.");
  return {weights->data()};
}

inline Matrix matrix_of(const Array<double>& values, Index columns) {
  require(values.ndim() == 2 && values.shape(0) > 0 && values.shape(1) == columns,
          "Expected a matrix with the columns of the data.");
  Matrix matrix = Matrix::Map(values.data(), values.shape(0), columns);
  require(matrix.allFinite(), "Expected finite values.");
  return matrix;
}

// The array takes the container over: a Buffer, a std::vector, a Vector or a Matrix.
template <class Container>
  requires(!std::is_reference_v<Container>)
py::array to_numpy(Container&& values) {
  auto* kept = new Container(std::move(values));
  const py::capsule owner(kept, [](void* erased) { delete static_cast<Container*>(erased); });
  std::vector<Index> shape = {static_cast<Index>(kept->size())};
  if constexpr (std::is_same_v<Container, Matrix>) shape = {kept->rows(), kept->cols()};
  return py::array(shape, kept->data(), owner);
}

}  // namespace bosket
