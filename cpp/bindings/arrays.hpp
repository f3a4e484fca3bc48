// NumPy arrays to views, and results to NumPy arrays, without copying.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>

#include "base/random.hpp"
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

// Whether all of the numbers lie in [0, count).
bool all_below(const auto& numbers, Index count) {
  return std::all_of(numbers.data(), numbers.data() + numbers.size(),
                     [=](Index at) { return 0 <= at && at < count; });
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

// A result of more than one dimension.
template <class T>
struct Shaped {
  Buffer<T> values;
  std::vector<Index> shape;
};

template <class T>
py::array to_numpy(Shaped<T>&& result) {
  return to_numpy(std::move(result.values)).reshape(result.shape);
}

// The fields of a result, moved into what Python will get as a tuple.
auto fields(auto&... each) { return std::tuple(std::move(each)...); }

// Lets a bound function take a View, which read(source) makes of the argument.
template <class View, class Source, auto read>
struct ViewCaster {
  static constexpr auto name = py::detail::make_caster<Source>::name;
  template <class>
  using cast_op_type = View&;

  bool load(py::handle argument, bool convert) {
    if (source.load(argument, convert))
      view.emplace(read(py::detail::cast_op<const Source&>(source)));
    return view.has_value();
  }
  operator View&() { return *view; }

  py::detail::make_caster<Source> source;
  std::optional<View> view;
};

// Lets a bound function return a container, which becomes an array.
struct ArrayCaster {
  static constexpr auto name = py::detail::const_name("numpy.ndarray");
  static py::handle cast(auto&& values, py::return_value_policy, py::handle) {
    return to_numpy(std::move(values)).release();
  }
};

}  // namespace bosket

namespace pybind11::detail {
using bosket::ArrayCaster, bosket::Buffer, bosket::DenseRows, bosket::Matrix, bosket::Random,
    bosket::Shaped, bosket::ViewCaster;
template <>
struct type_caster<DenseRows> : ViewCaster<DenseRows, array, bosket::dense_rows_of> {};
template <>
struct type_caster<Random> : ViewCaster<Random, std::uint64_t, std::identity{}> {};
template <class T>
struct type_caster<Buffer<T>> : ArrayCaster {};
template <class T>
struct type_caster<Shaped<T>> : ArrayCaster {};
template <>
struct type_caster<Matrix> : ArrayCaster {};
template <>
struct type_caster<bosket::Vector> : ArrayCaster {};
}  // namespace pybind11::detail
